//! The page of `--html`, as headless Chromium lays it out.

use super::{DEFUSED, HOSTILE, early_destructor, read, with_program};
use crate::common::{Sandbox, TENURE};
use libtest_mimic::Trial;
use serde::Deserialize;
use std::os::unix::fs::MetadataExt;

pub fn trials() -> Vec<Trial> {
    crate::trials! {
        "oclgrind": a_replay_is_drawn,
        "reference": a_long_trace_shows_the_part_round_the_finding,
        "reference": names_stay_text_on_the_page,
        "reference": operations_are_drawn,
        "reference": lives_at_one_address_stay_apart_and_few,
        "oclgrind": a_hung_call_is_marked,
        "pocl": a_program_is_drawn,
        "reference": both_parties_are_drawn,
    }
}

#[derive(Deserialize)]
struct Page {
    text: String,
    tags: Vec<String>,
    attributes: Vec<String>,
    /// Whether each leads to a place on the page.
    links: Vec<bool>,
    /// The other links, which lead to the standards.
    citations: Vec<String>,
    width: f64,
    figures: Vec<Figure>,
}

/// The elements of each class.
#[derive(Deserialize)]
struct Figure {
    mark: [Area; 1],
    flag: [Area; 1],
    tick: Vec<Area>,
    thread: Vec<Area>,
    bar: Vec<Area>,
    command: Vec<Area>,
    party: Vec<Area>,
    object: Vec<Area>,
    life: Vec<Area>,
    end: Vec<Area>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Area {
    text: String,
    classes: String,
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
    is_clipped: bool,
}

impl Area {
    fn shares_columns(&self, other: &Area) -> bool {
        self.left + 1.0 < other.right && other.left + 1.0 < self.right
    }

    fn shares_rows(&self, other: &Area) -> bool {
        self.top + 1.0 < other.bottom && other.top + 1.0 < self.bottom
    }
}

fn texts(areas: &[Area]) -> Vec<&str> {
    areas.iter().map(|area| &*area.text).collect()
}

impl Figure {
    fn offending(&self) -> &Area {
        self.bar.iter().find(|bar| bar.classes.contains("offending")).expect("a bar is marked")
    }

    fn marked_record(&self) -> &str {
        &self.tick.iter().find(|tick| tick.shares_columns(&self.mark[0])).unwrap().text
    }
}

/// Opens `page.html`, and checks what holds of every page.
fn open(sandbox: Sandbox) -> Page {
    let sandbox = sandbox.file("measure.html", include_str!("measure.html"));
    let mut chromium = sandbox.command(
        "chromium",
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile \
         --allow-file-access-from-files --dump-dom",
    );
    // Chromium's own sandbox refuses to work for root.
    let is_root = sandbox.path("").metadata().unwrap().uid() == 0;
    let output = chromium.args(is_root.then_some("--no-sandbox")).arg(sandbox.path("measure.html"));
    let dom = String::from_utf8(output.output().unwrap().stdout).unwrap();
    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>"));
    let page: Page = serde_json::from_str(body.expect("Chromium gives a page").0).unwrap();

    let fetches = |name: &String| ["script", "img", "link", "iframe", "src"].contains(&&**name);
    assert_eq!(page.tags.iter().chain(&page.attributes).find(|name| fetches(name)), None);
    assert!(!read(&sandbox, "page.html").contains("url(") && !page.links.contains(&false));
    assert!(page.width <= 1200.0, "the page scrolls sideways");
    for figure in &page.figures {
        let (names, mark) = (figure.thread[0].right, &figure.mark[0]);
        assert!((names..1200.0).contains(&mark.left), "it opens out of view: {mark:?}");
        for (index, bar) in figure.bar.iter().enumerate() {
            let covers = |other: &&Area| other.shares_columns(bar) && other.shares_rows(bar);
            assert!(
                !bar.is_clipped && !figure.bar[..index].iter().any(|other| covers(&other)),
                "{bar:?}"
            );
            assert_eq!(figure.thread.iter().filter(|lane| lane.shares_rows(bar)).count(), 1);
            assert!(figure.life.iter().all(|life| life.top > bar.bottom));
        }
    }
    page
}

fn a_replay_is_drawn() {
    let sandbox = Sandbox::with_drivers();
    let replay = "replay outlives-sub-buffers reverse-order --driver oclgrind --html page.html";
    let ran = sandbox.report(replay).exits(1);
    let page = open(sandbox);
    let [figure] = &page.figures[..] else { panic!("there is one finding") };
    assert_eq!(figure.marked_record(), ran.json["results"][0]["findings"][0]["record"].to_string());
    assert_eq!(ran.json["results"][0]["findings"][0]["source"], page.citations[0]);
    assert!(page.citations[0].ends_with("OpenCL_API.html#clReleaseMemObject"));
    assert_eq!(texts(&figure.thread), ["main"]);
    assert_eq!(texts(&figure.object), ["ctx context", "buf buffer", "sub sub-buffer"]);
    assert_eq!(
        figure.flag[0].text,
        "buffer.outlives-sub-buffersallowed: destruction after `sub` is done with it"
    );

    // The parent's destructor is inside the sub-buffer's release, and before the sub-buffer's own.
    let (callback, [parent, child]) = (figure.offending(), &figure.end[..]) else { panic!() };
    let release = figure.bar.iter().find(|bar| bar.text == "clReleaseMemObjectsub").unwrap();
    assert_eq!(callback.text, "parent_secondbuf");
    assert!(release.left < callback.left && callback.right < release.right);
    assert!(parent.shares_columns(&figure.mark[0]) && parent.right < child.left);
    for piece in ["Oclgrind 21.10", "Retaining and Releasing Memory Objects", "sub = clCreateSub"] {
        assert!(page.text.contains(piece), "no `{piece}` in {}", page.text);
    }
}

fn a_long_trace_shows_the_part_round_the_finding() {
    let sandbox = Sandbox::without_drivers().file("t.jsonl", early_destructor("buf", 5000));
    let script = format!("-c 'cat t.jsonl | \"$0\" judge /dev/stdin --html page.html' {TENURE}");
    assert_eq!(sandbox.command("sh", &script).output().unwrap().status.code(), Some(1));
    assert!(read(&sandbox, "page.html").len() < 50_000);
    let page = open(sandbox);
    let figure = &page.figures[0];
    assert_eq!(figure.marked_record(), "20008");
    assert_eq!((&*figure.tick[0].text, &*figure.tick[63].text), ("19957", "20020"));
    assert!(page.text.contains("Not shown: 19955 earlier records"));
    assert_eq!(texts(&figure.thread), ["thread 1", "thread 2"]);
    assert!(figure.offending().shares_rows(&figure.thread[1]));
    assert!(texts(&figure.object).contains(&"buf created at 5, destroyed at 20008"));
}

fn names_stay_text_on_the_page() {
    let name = format!("{HOSTILE}{}", "x".repeat(5000));
    let file = HOSTILE.replace('/', "");
    let sandbox = Sandbox::without_drivers().file(&file, early_destructor(&name, 0));
    let missing = shlex::try_quote(HOSTILE).unwrap();
    sandbox.run(&format!("judge {} {missing} --html page.html", shlex::try_quote(&file).unwrap()));
    let page = open(sandbox);
    assert!(page.text.contains(&format!("Not judged: {DEFUSED}")));
    assert!(page.text.contains(&format!("object.outlives-references (driver) on {DEFUSED}")));
    assert!(texts(&page.figures[0].object).iter().any(|name| name.starts_with(DEFUSED)));
    assert!(!page.text.contains(['\u{1b}', '\u{202e}']));
}

fn operations_are_drawn() {
    let manual = include_str!("../../../../docs/trace-operations.md");
    let trace = manual.split("```jsonl\n").nth(1).unwrap().split("```").next().unwrap();
    let sandbox =
        Sandbox::without_drivers().file("t.jsonl", trace.replace("0x10\",\"ig", "0x70\",\"ig"));
    sandbox.run("judge t.jsonl --html page.html").exits(1);
    let page = open(sandbox);
    let figure = &page.figures[0];
    assert_eq!(figure.offending().text, "operation 1completes");
    assert_eq!(figure.object.len(), 4);
    assert!(figure.life[2].shares_columns(&figure.mark[0]));
    assert!(
        page.text.contains("completes with FI_SUCCESS, matching operation 2, from b, tag 0x12")
    );
}

fn a_hung_call_is_marked() {
    let sandbox = Sandbox::with_drivers();
    let replay = "replay flush-behind-a-gate --driver oclgrind --deadline 1 --html page.html";
    let result = &sandbox.report(replay).exits(1).json["results"][0];
    let mut seen =
        result["outcomes"].as_array().unwrap().iter().filter(|outcome| outcome["count"] == 1);
    assert!(seen.next().unwrap()["outcome"].as_str().unwrap().ends_with("deadlock"), "{result}");
    assert_eq!(open(sandbox).figures[0].offending().text, "clFlushqueue");
}

fn lives_at_one_address_stay_apart_and_few() {
    let call = |function: &str, args: &str, returned: &str| {
        format!(
            "{{\"thread\":1,\"call\":\"{function}\",\"args\":{{{args}}}}}\n{{\"thread\":1,\"return\":0{returned}}}\n"
        )
    };
    let make = |function, args: &str, address: usize| {
        call(function, args, &format!(r#","handle":"{address:#x}""#))
    };
    let events = Vec::from_iter((100..400).map(|address| format!("\"{address:#x}\"")));
    let user_event = |address| {
        make("clCreateUserEvent", r#""context":"0x1""#, address)
            + &call("clSetUserEventStatus", &format!(r#""event":"{address:#x}","status":0"#), "")
    };
    let trace = [
        r#"{"tenure_trace":1,"api":"opencl","version":"3.0","recorded_program":"app"}"#.to_owned()
            + "\n",
        make("clCreateContextFromType", r#""platform":null"#, 1),
        (100..400).map(user_event).collect(),
        call("clWaitForEvents", &format!(r#""events":[{}]"#, events.join(",")), ""),
        make("clCreateCommandQueue", r#""context":"0x1""#, 2),
        make("clCreateBuffer", r#""context":"0x1""#, 3),
        make("clEnqueueMapBuffer", r#""queue":"0x2","buffer":"0x3","blocking":true"#, 9).repeat(2),
        call("clEnqueueUnmapMemObject", r#""queue":"0x2","memory":"0x3","mapping":"0x9""#, "")
            .repeat(2),
        call("clRetainEvent", r#""event":"0x3""#, ""),
    ];
    let sandbox = Sandbox::without_drivers().file("t.jsonl", trace.concat());
    sandbox.run("judge t.jsonl --html page.html").exits(1);
    let page = open(sandbox);
    let figure = &page.figures[0];
    assert_eq!(figure.object.len(), 40);
    assert!(page.text.contains("Not shown: 265 further rows"), "{}", page.text);
    assert_eq!(texts(&figure.object[38..]), ["mapping#1 mapping", "mapping#2 mapping"]);
    let lives: Vec<_> =
        figure.life.iter().filter(|life| !life.classes.contains("pending")).collect();
    assert_eq!(lives.len(), 40);
    assert!(lives[38..].iter().all(|life| life.right < figure.mark[0].right - 1.0));
}

fn a_program_is_drawn() {
    let sandbox = with_program("app-use-after-release");
    let ran = sandbox.run("run --html page.html --trace /dev/null --json results.json -- ./app");
    let finding = &sandbox.with_results(ran.exits(1)).json["results"][0]["findings"][0];
    let page = open(sandbox);
    let (figure, object) = (&page.figures[0], finding["object"].as_str().unwrap());
    assert!(figure.offending().text.starts_with(finding["call"].as_str().unwrap()));
    assert!(texts(&figure.object).iter().any(|name| name.starts_with(&format!("{object} "))));
    assert!(page.text.contains("app-use-after-release.c:"));
}

fn both_parties_are_drawn() {
    let call = |line: u32, call: &str, args: &str, made: &str| {
        format!(
            "{{\"thread\":0,\"call\":\"{call}\",\"args\":{{{args}}},\"line\":{line}}}\n\
             {{\"thread\":0,\"return\":0,\"handle\":{made}}}\n"
        )
    };
    let fill = |line, queue: &str| {
        let args = format!(r#""queue":"{queue}","buffer":"b","bytes":[0,8]"#);
        call(line, "clEnqueueFillBuffer", &args, "null")
    };
    let trace = [
        "{\"tenure_trace\":1,\"api\":\"opencl\",\"version\":\"3.0\"}\n".to_owned(),
        call(1, "clCreateContext", "", "\"c\""),
        call(2, "clCreateCommandQueue", r#""context":"c""#, "\"p\""),
        call(3, "clCreateCommandQueue", r#""context":"c""#, "\"q\""),
        call(4, "clCreateBuffer", r#""context":"c""#, "\"b\""),
        fill(5, "p"),
        call(6, "clFlush", r#""queue":"p""#, "null").repeat(100),
        fill(7, "q"),
    ];
    let sandbox = Sandbox::with_drivers().file("race.jsonl", trace.concat());
    let ran = sandbox.report("judge race.jsonl --html page.html").exits(1);
    let other = &ran.json["results"][0]["findings"][0]["related"][0];
    assert_eq!((other["role"].as_str(), other["line"].as_u64()), (Some("enqueue"), Some(5)));

    let figure = &open(sandbox).figures[0];
    assert!(figure.offending().text.starts_with("clEnqueueFillBuffer"));
    let ([earlier, _], [party]) = (&figure.command[..], &figure.party[..]) else { panic!() };
    assert!(earlier.text.ends_with("at line 5"), "{earlier:?}");
    assert!(party.shares_rows(earlier) && party.shares_columns(&figure.mark[0]));
}
