//! Traces in shorthand. Records are separated by `;`, and `@N` puts one on thread N.
//!
//! `Fn arg=value` enters `clFn`; `= CODE field=value` returns; both on one record make a whole
//! call. `in N field=value` and `out N` bracket a callback, and `run N` is both.
//! Other APIs' functions keep their names, and a post says `op=N`. `got N field=value` begins its
//! completion, and `done N` also ends it.

use serde_json::{Map, Value, json};
use tenure_judge::{Judge, Judgement, Reader};

/// A context `c`, an in-order queue `q` and a buffer `b`.
pub const SET_UP: &str = "CreateContext = 0 handle=c; CreateCommandQueue context=c = 0 handle=q;
    CreateBuffer context=c = 0 handle=b";

fn fields<'a>(words: impl Iterator<Item = &'a str>) -> Map<String, Value> {
    let value = |text: &str| match text.strip_prefix('[') {
        Some(list) if serde_json::from_str::<Value>(text).is_err() => {
            json!(list.split([',', ']']).filter(|item| !item.is_empty()).collect::<Vec<_>>())
        }
        _ => serde_json::from_str(text).unwrap_or(json!(text)),
    };
    words.map(|word| word.split_once('=').unwrap()).map(|(k, v)| (k.to_owned(), value(v))).collect()
}

pub fn expand(shorthand: &str) -> String {
    let mut text = String::new();
    for record in shorthand.split(';').map(str::trim).filter(|record| !record.is_empty()) {
        let (thread, record) = match record.strip_prefix('@').and_then(|rest| rest.split_once(' '))
        {
            Some((thread, rest)) => (thread.parse().unwrap(), rest),
            None => (0, record),
        };
        let mut emit = |key: &str, value: Value, mut rest: Map<String, Value>| {
            rest.insert(key.to_owned(), value);
            rest.insert("thread".to_owned(), json!(thread));
            text += &format!("{}\n", Value::Object(rest));
        };
        let record = format!(" {record}");
        for (index, part) in record.split(" = ").enumerate() {
            let mut words = part.split_whitespace();
            let Some(first) = words.next() else { continue };
            let mut number = || json!(words.next().unwrap().parse::<u64>().unwrap());
            match first {
                code if index == 1 => {
                    emit("return", json!(code.parse::<i32>().unwrap()), fields(words))
                }
                "in" => emit("callback", number(), fields(words)),
                "got" => emit("completion", number(), fields(words)),
                "out" => emit("callback_return", number(), Map::new()),
                "run" | "done" => {
                    let (id, kind) =
                        (number(), if first == "run" { "callback" } else { "completion" });
                    emit(kind, id.clone(), fields(words));
                    emit("callback_return", id, Map::new());
                }
                "note" => emit("note", json!(words.next()), fields(words)),
                "exit" => emit("exit", json!(true), Map::new()),
                "await" | "spawn" | "join" => emit(first, number(), Map::new()),
                "finished" | "timeout" | "crash" => emit("end", json!(first), fields(words)),
                function => {
                    let mut args = fields(words);
                    let lift = |(from, to): (_, &str)| Some((to.to_owned(), args.remove(from)?));
                    let lifted = [("op", "operation"), ("name", "name")].map(lift);
                    let rest =
                        lifted.into_iter().flatten().chain([("args".to_owned(), json!(args))]);
                    let is_whole =
                        function.contains('_') || function.starts_with(char::is_lowercase);
                    let prefix = if is_whole { "" } else { "cl" };
                    emit("call", json!(format!("{prefix}{function}")), rest.collect());
                }
            }
        }
    }
    text
}

/// Judges [`SET_UP`] and then `shorthand`, under a header with these further fields.
pub fn judge(header: &str, shorthand: &str) -> Judgement {
    judge_alone(&format!("api=opencl version=\"3.0\" {header}"), &format!("{SET_UP}; {shorthand}"))
}

/// Judges `shorthand` under a header that has these fields.
pub fn judge_alone(header: &str, shorthand: &str) -> Judgement {
    let header = format!("tenure_trace=1 {header}");
    let header = Value::Object(fields(header.split_whitespace()));
    let text = format!("{header}\n{}", expand(shorthand));
    let reader = Reader::new(text.as_bytes()).unwrap();
    let mut judge = Judge::new(reader.header().semantics());
    for record in reader {
        let (line, record) = record.unwrap();
        judge.feed(line, &record).unwrap();
    }
    judge.finish()
}

/// The names of the rules broken, with `?` after each disputed one.
pub fn broken(judgement: &Judgement) -> Vec<String> {
    let name = |finding: &tenure_judge::Finding| {
        format!("{}{}", finding.rule, if finding.disputed { "?" } else { "" })
    };
    judgement.findings.iter().map(name).collect()
}
