//! Ways of writing a file that change nothing.

use crate::{SAMPLES, after_set_up, only_mistake, parsed};

#[track_caller]
fn assert_same_meaning(one: &str, other: &str) {
    assert_eq!(parsed(one).without_positions(), parsed(other).without_positions());
}

#[test]
fn editors_habits_keep_the_meaning_and_the_lines() {
    let lines = |text: &str| parsed(text).sites.iter().map(|site| site.line).collect::<Vec<_>>();
    for text in SAMPLES {
        let variants = [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\u{feff}{text}"),
            text.replace(' ', "\t"),
            text.replace(' ', "\u{a0}"),
            text.replace('\n', ";\n"),
            text.replace('\n', "  # größer, 回调 { 🙂\n"),
            text.trim_end().to_owned(),
        ];
        for variant in variants {
            assert_same_meaning(text, &variant);
            assert_eq!(lines(text), lines(&variant));
        }
    }
}

#[test]
fn a_mistakes_position_ignores_them_too() {
    let text = "\u{feff}opencl 1.2 # é\r\n\tclFlush(queue)\r\n";
    assert_eq!(only_mistake(text).position(text), (2, 10));
    let text = "opencl 1.2\r\r\n\n# note\rclFlush(queue)\r";
    assert_eq!(only_mistake(text).position(text), (5, 9));
    let text = "\u{feff}opencl 9";
    assert_eq!(only_mistake(text).position(text), (1, 8));
}

#[test]
fn arguments_may_be_named_reordered_and_spread_over_lines() {
    let plain = after_set_up("clEnqueueReadBuffer(queue, buf, after: [NULL], blocking: true)");
    for spelling in [
        "clEnqueueReadBuffer(queue, buf, [NULL], CL_TRUE)",
        "clEnqueueReadBuffer(blocking: true, long: false, after: [NULL], buffer: buf, queue: queue)",
        "clEnqueueReadBuffer(\n queue, # why\n buf,\n after: [\n NULL,\n ],\n blocking: true\n)",
    ] {
        assert_same_meaning(&plain, &after_set_up(spelling));
    }
}

#[test]
fn the_format_line_may_stand_on_either_side_of_the_api_line() {
    assert_same_meaning("opencl 1.2", "format 1\nopencl 1.2");
    assert_same_meaning("opencl 1.2", "opencl 1.2\nformat 1");
}

#[test]
fn a_callback_block_may_stand_anywhere() {
    let block = "callback gone\n{\n owner = clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT)\n}";
    let rest = "clSetMemObjectDestructorCallback(buf, gone)\nawait gone\nclRetainContext(owner)";
    assert_same_meaning(
        &after_set_up(&format!("{block}\n{rest}")),
        &after_set_up(&format!("{rest}\n{block}")),
    );
}
