//! Reading and writing traces.

use tenure_judge::{End, Header, MAX_LINE_BYTES, Reader, Record, TraceError};
use tenure_model::{Function, Param, Profile, Reading, Version};

const MANUAL: &str = include_str!("../../../docs/trace-format.md");
const HEADER: &str = r#"{"tenure_trace":1,"api":"opencl","version":"3.0"}"#;
const EXIT: &str = r#"{"thread":0,"exit":true}"#;

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<(usize, Record)>, TraceError> {
    Reader::new(bytes.as_ref())?.collect()
}

fn error_in(record: &str) -> String {
    read(format!("{HEADER}\n{record}\n")).unwrap_err().to_string()
}

#[test]
fn every_kind_of_record_is_written_as_it_was_read() {
    for line in [
        r#"{"thread":0,"call":"clEnqueueMapBuffer","args":{"queue":"q","buffer":null,"after":["e",null],"blocking":true,"want_event":true},"line":7,"name":"ptr","event_name":"map"}"#,
        r#"{"thread":0,"call":"clSetEventCallback","args":{"event":"e","status":0,"notify":4},"callback_name":"done"}"#,
        r#"{"thread":0,"call":"clBuildProgram","args":{"program":"p","notify":null,"fail":-6}}"#,
        r#"{"thread":0,"call":"clCreateKernel","args":{"program":"p","parameters":["image","sampler"]}}"#,
        r#"{"thread":0,"call":"clGetMemObjectInfo","args":{"memory":"m","info":"CL_MEM_CONTEXT"}}"#,
        r#"{"thread":0,"return":-5,"handle":"0x1","event":"0x2","value":3,"queue_thread":9}"#,
        r#"{"thread":18446744073709551615,"callback":4,"handle":"0x2","status":-14}"#,
        r#"{"thread":1,"callback_return":4}"#,
        r#"{"thread":0,"spawn":1,"name":"a \"quoted\" name"}"#,
        r#"{"thread":0,"join":1}"#,
        r#"{"thread":0,"await":4}"#,
        r#"{"thread":0,"resume":true}"#,
        EXIT,
        r#"{"end":"crash","waited_ms":20,"detail":"SIGSEGV"}"#,
    ] {
        assert_eq!(read(format!("{HEADER}\n{line}\n")).unwrap()[0].1.to_line(), line);
    }
}

#[test]
fn a_header_is_read_as_it_was_written() {
    let mut header = Header::new(Version::V1_2);
    header.driver = Some("a driver".to_owned());
    header.driver_version = Some("3.1".to_owned());
    header.scenario = Some("a.scenario".to_owned());
    header.seed = Some(u64::MAX);
    header.profiles = vec![Profile::CheckedHandles];
    header.readings = Reading::all().take(1).collect();
    assert_eq!(Reader::new(header.to_line().as_bytes()).unwrap().header(), &header);
}

#[test]
fn layout_and_unknown_fields_change_nothing() {
    let text =
        format!("\u{feff}{HEADER}\r\n\r\n \t\n\t{{\"é\":[], \"exit\":true, \"thread\":0}}\r\n");
    assert_eq!(read(text).unwrap(), [(4, Record::Exit { thread: 0 })]);
}

#[test]
fn a_trace_may_be_cut_at_any_byte() {
    let last = r#"{"end":"crash","waited_ms":10,"other":[-1.5,null,true],"detail":"é\u00e9"}"#;
    let text = format!("{HEADER}\n{EXIT}\n{last}");
    for length in text.len() - last.len()..text.len() {
        assert_eq!(read(&text.as_bytes()[..length]).map(|all| all.len()), Ok(1), "{length}");
    }
    assert!(matches!(read(text).unwrap()[1].1, Record::End { how: End::Crash, .. }));
}

#[test]
fn a_line_that_breaks_off_before_the_last_is_an_error() {
    let error = read(format!("{HEADER}\n{{\"thread\":0\n{EXIT}\n")).unwrap_err();
    assert_eq!(error.to_string(), "2:11: invalid JSON: the line ends while parsing an object");
}

#[test]
fn a_mistake_is_located_and_explained() {
    for (record, expected) in [
        (
            r#"{"é":0,"thread":0,"call":"clFinnish"}"#,
            "2:19: unknown function `clFinnish` (did you mean `clFinish`?)",
        ),
        (r#"{"thread":0,"call":"clFinish"}"#, "2:13: clFinish needs the argument `queue`"),
        (
            r#"{"thread":0,"call":"clFinish","args":{"queu":"q"}}"#,
            "2:39: unknown parameter `queu` (did you mean `queue`?)",
        ),
        (
            r#"{"name":"queue","thread":0,"call":"clFinish","args":{"queue":7}}"#,
            "2:54: `queue` must be a string, or null for NULL",
        ),
        (
            r#"{"thread":0,"call":"clGetPlatformInfo","args":{"platform":"p","info":"CL_MEM_CONTEXT"}}"#,
            "2:63: unknown query `CL_MEM_CONTEXT` (expected one of: CL_PLATFORM_PROFILE)",
        ),
        (
            r#"{"thread":0,"retrun":0}"#,
            "2:13: this record is of no known kind (did you mean `return`?)",
        ),
        (r#"{"thread":0,"return":4294967296}"#, "2:13: `return` must be a 32-bit integer"),
        (r#"{"thread":-1,"exit":true}"#, "2:2: `thread` must be a non-negative integer"),
        (r#"{"exit":true}"#, "2:1: the field `thread` is missing"),
        (r#"{"thread":0,"exit":false}"#, "2:13: `exit` must be true"),
        (r#"{"return":0,"exit":true}"#, "2:13: a record cannot be both `return` and `exit`"),
        (r#"{"thread":0 "exit":true}"#, "2:13: invalid JSON: expected `,` or `}`"),
        ("[]", "2:1: each line of a trace must be a JSON object"),
        (HEADER, "2:1: a second header (a file holds one trace)"),
    ] {
        assert_eq!(error_in(record), expected);
    }
}

#[test]
fn a_bad_header_is_refused() {
    for (text, expected) in [
        ("", "the trace has no complete header"),
        (EXIT, "the first line is not a trace header"),
        (r#"{"tenure_trace":2}"#, "this is trace format 2, and only 1 is supported"),
        (r#"{"tenure_trace":1,"api":"vulkan"}"#, "unknown API `vulkan`"),
        (r#"{"tenure_trace":1,"api":"opencl","version":"1.0"}"#, "unknown version `1.0`"),
    ] {
        assert_eq!(read(text).unwrap_err().message, expected);
    }
}

#[test]
fn an_endless_line_is_refused_without_being_read() {
    use std::io::{BufReader, Read, repeat};
    let header = format!("{HEADER}\n");
    let mut reader = Reader::new(BufReader::new(header.as_bytes().chain(repeat(b'x')))).unwrap();
    assert!(reader.next().unwrap().unwrap_err().message.contains(&MAX_LINE_BYTES.to_string()));
    assert!(reader.next().is_none());
}

#[test]
fn the_manuals_example_is_a_trace() {
    let example = MANUAL.split("```").nth(1).unwrap().trim_start_matches("jsonl");
    assert_eq!(read(example).unwrap().len(), 13);
}

#[test]
fn the_manual_lists_every_function_with_its_arguments() {
    let list = |params: &[Param]| {
        params.iter().map(|param| format!("`{param}`")).collect::<Vec<_>>().join(", ")
    };
    for function in Function::ALL {
        let params: Vec<_> = function.params().filter(|&param| param != Param::Fail).collect();
        let (required, optional) = params.split_at(function.required().len());
        let row = format!("| `{function}` | {} | {} |", list(required), list(optional));
        assert!(MANUAL.contains(&row), "docs/trace-format.md lacks the row {row}");
    }
}
