//! Reading and writing traces.

use tenure_judge::{End, Header, Judge, Judgement, MAX_LINE_BYTES, Reader, Record, TraceError};
use tenure_model::{Api, Function, Param, Profile, Reading, Version};

const MANUAL: &str = include_str!("../../../../docs/trace-format.md");
const OPERATIONS_MANUAL: &str = include_str!("../../../../docs/trace-operations.md");
const HEADER: &str = r#"{"tenure_trace":1,"api":"opencl","version":"3.0"}"#;
const EXIT: &str = r#"{"thread":0,"exit":true}"#;

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<(usize, Record)>, TraceError> {
    Reader::new(bytes.as_ref())?.collect()
}

fn judge(text: &str) -> Result<Judgement, String> {
    let reader = Reader::new(text.as_bytes()).unwrap();
    let mut judge = Judge::new(reader.header().semantics());
    reader.map(Result::unwrap).try_for_each(|(line, record)| judge.feed(line, &record))?;
    Ok(judge.finish())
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
        r#"{"thread":0,"call":"fi_endpoint","args":{"directed":false,"progress":"FI_PROGRESS_AUTO"}}"#,
        r#"{"thread":0,"call":"fi_trecv","args":{"endpoint":"a","tag":"0x0","ignore":"0xffffffffffffffff","len":1048576},"operation":4}"#,
        r#"{"thread":0,"call":"_gnix_dgram_pack_buf","args":{"dgram":"d","buf":"GNIX_DGRAM_IN_BUF","data":"00ff10"}}"#,
        r#"{"thread":1,"completion":4,"status":265,"message":5,"source":"b","tag":"0x1f","length":4,"overflow":12}"#,
        r#"{"thread":1,"completion":4,"status":0,"message":"corrupt","source":"FI_ADDR_NOTAVAIL","data":""}"#,
        r#"{"thread":1,"completion":4,"status":0}"#,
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
    for &version in Api::ALL.iter().flat_map(|api| api.versions()) {
        header.version = version;
        assert_eq!(Reader::new(header.to_line().as_bytes()).unwrap().header(), &header);
    }
}

#[test]
fn layout_and_unknown_fields_change_nothing() {
    let text =
        format!("\u{feff}{HEADER}\r\n\r\n \t\n\t{{\"é\":[], \"exit\":true, \"thread\":0}}\r\n");
    assert_eq!(read(text).unwrap(), [(4, Record::Exit { thread: 0 })]);

    let call =
        |more| read(format!(r#"{HEADER}{}{{"thread":0,"call":"clCreateContext"{more}}}"#, '\n'));
    assert_eq!(call(r#","operation":"mine","completion":0.5"#).unwrap(), call("").unwrap());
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
        (
            r#"{"thread":0,"call":"fi_recv","args":{"endpoint":"a"}}"#,
            "2:1: the field `operation` is missing",
        ),
        (
            r#"{"thread":0,"call":"fi_recvv","args":{"endpoint":"a","iov_count":1025}}"#,
            "2:54: `iov_count` must be at most 1024",
        ),
        (
            r#"{"thread":0,"call":"fi_endpoint","args":{"progress":"FI_PROGRESS_AUT"}}"#,
            "2:42: unknown choice `FI_PROGRESS_AUT` (did you mean `FI_PROGRESS_AUTO`?)",
        ),
        (
            r#"{"thread":0,"completion":1,"tag":7}"#,
            "2:28: `tag` must be a string of at most 64 bits in hex, such as \"0x1f\"",
        ),
        (
            r#"{"thread":0,"completion":1,"tag":"0x10000000000000000"}"#,
            "2:28: `tag` must be a string of at most 64 bits in hex, such as \"0x1f\"",
        ),
        (
            r#"{"thread":0,"completion":1,"data":"abc"}"#,
            "2:28: `data` must be a string of two hex digits for each byte",
        ),
        (
            r#"{"thread":0,"completion":1,"data":"é"}"#,
            "2:28: `data` must be a string of two hex digits for each byte",
        ),
        (
            r#"{"thread":0,"completion":1,"message":"hello"}"#,
            "2:28: `message` must be an operation's number, \"corrupt\" or \"none\"",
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
        (r#"{"tenure_trace":1,"api":"libfabric","version":"3.0"}"#, "unknown version `3.0`"),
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
fn the_manuals_example_of_operations_is_allowed() {
    let example = OPERATIONS_MANUAL.split("```").nth(1).unwrap().trim_start_matches("jsonl");
    assert_eq!(judge(example), Ok(Judgement::default()));
}

#[test]
fn a_record_of_another_api_is_refused() {
    for (record, why) in [
        (r#"{"thread":0,"completion":1}"#, "OpenCL has callbacks, and no completions"),
        (
            r#"{"thread":0,"call":"fi_fabric"}"#,
            "fi_fabric is a function of libfabric, and the header says OpenCL",
        ),
    ] {
        assert_eq!(judge(&format!("{HEADER}\n{record}\n")), Err(why.to_owned()));
    }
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
        let manual = if function.api() == Api::OpenCl { MANUAL } else { OPERATIONS_MANUAL };
        assert!(manual.contains(&row), "the manual of traces lacks the row {row}");
    }
}
