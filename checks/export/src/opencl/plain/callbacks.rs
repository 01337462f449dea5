//! The functions that the driver calls, what they keep in a record, and the tests of that.

use super::Plain;
use crate::opencl::Signature;
use crate::plain::{Condition, Function, Note, Test};
use tenure_model::{Effect, Handle, Info};
use tenure_scenario::{Expected, Fact, Host, Subject};

/// A field of a callback's record.
struct Field {
    ty: &'static str,
    name: &'static str,
    value: &'static str,
    /// The callback of which a fact needs it.
    needed_by: fn(Fact) -> Option<usize>,
}

const FIELDS: [Field; 6] = [
    Field {
        ty: "cl_int ",
        name: "status",
        value: "passed_status",
        needed_by: |fact| if let Fact::Gets(routine, _) = fact { Some(routine) } else { None },
    },
    Field {
        ty: "void *",
        name: "given",
        value: "passed",
        needed_by: |fact| if let Fact::Given(routine, _) = fact { Some(routine) } else { None },
    },
    Field {
        ty: "const char *",
        name: "thread",
        value: "thread_name",
        needed_by: |fact| {
            if let Fact::On(routine, Host::Thread(_) | Host::Driver) = fact {
                Some(routine)
            } else {
                None
            }
        },
    },
    Field {
        ty: "pthread_t ",
        name: "id",
        value: "pthread_self()",
        needed_by: |fact| {
            if let Fact::On(routine, Host::Queue(_)) = fact { Some(routine) } else { None }
        },
    },
    Field {
        ty: "int ",
        name: "began",
        value: "tick()",
        needed_by: |fact| {
            if let Fact::Before(_, Subject::Routine(routine)) = fact { Some(routine) } else { None }
        },
    },
    Field {
        ty: "volatile int ",
        name: "ended",
        value: "tick()",
        needed_by: |fact| {
            if let Fact::Before(Subject::Routine(routine), _) = fact { Some(routine) } else { None }
        },
    },
];

impl Plain<'_> {
    /// Whether a callback does nothing, and nothing asks whether it has come.
    pub(super) fn is_idle(&self, routine: usize) -> bool {
        let is_named =
            |fact: Fact| fact.subjects().any(|subject| subject == Subject::Routine(routine));
        self.shared.scenario.routines[routine].body.is_empty()
            && !self.writer.is_awaited(routine)
            && !self.writer.checks.facts().any(is_named)
    }

    /// Callbacks that only take note of their call share a function.
    pub(super) fn function_of(&self, routine: usize) -> String {
        match self.shared.scenario.registration_of(routine) {
            _ if self.is_idle(routine) => self.shared.names.body(routine),
            Some(site) if !self.writer.counts_on_entry(routine) => {
                Signature::of(site).name().to_owned()
            }
            _ => self.shared.names.body(routine),
        }
    }

    /// Whether some callback with the same function as this one has such a fact.
    fn is_asked(&self, routine: usize, about: impl Fn(Fact) -> Option<usize>) -> bool {
        let mut others = self.writer.checks.facts().filter_map(about);
        others.any(|other| {
            self.writer.is_callback(other) && self.function_of(other) == self.function_of(routine)
        })
    }

    /// Those of the record's type.
    pub(super) fn members(&self) -> String {
        let routines = (0..self.shared.scenario.routines.len())
            .filter(|&routine| self.writer.is_callback(routine) && !self.is_idle(routine));
        let is_kept = |field: &&Field| {
            routines.clone().any(|routine| {
                self.is_asked(routine, field.needed_by)
                    || field.name == "ended" && self.writer.counts_on_entry(routine)
            })
        };
        let fields =
            FIELDS.iter().filter(is_kept).map(|field| format!(" {}{};", field.ty, field.name));
        format!("volatile int calls;{}", String::from_iter(fields))
    }

    pub(super) fn function(&self, routine: usize, body: Vec<String>) -> Option<Function> {
        let site = self.shared.scenario.registration_of(routine)?;
        let (name, signature) = (self.function_of(routine), Signature::of(site));
        let parameters = match signature {
            Signature::Event => "cl_event passed, cl_int passed_status, ",
            Signature::Error => "const char *text, const void *info, size_t size, ",
            Signature::SvmFree => "cl_command_queue passed, cl_uint count, void **pointers, ",
            Signature::Program => "cl_program passed, ",
            Signature::Context => "cl_context passed, ",
            Signature::Memory => "cl_mem passed, ",
            Signature::NativeKernel => "",
        };
        if self.is_idle(routine) {
            let parameters = parameters.replace("passed_", "").replace("passed", "object");
            let signature = format!("static void CL_CALLBACK {name}({parameters}void *data)");
            return Some(Function { name, signature, lines: Vec::new() });
        }

        let mut lines = vec![match signature {
            Signature::NativeKernel => "Callback *self = *(Callback **)user_data;".to_owned(),
            _ => "Callback *self = (Callback *)user_data;".to_owned(),
        }];
        let counts_on_entry = self.writer.counts_on_entry(routine);
        let [fields @ .., ended] = &FIELDS;
        let keep = |field: &Field| format!("self->{} = {};", field.name, field.value);
        let count = "__sync_fetch_and_add(&self->calls, 1)";
        // Only the first call does the work.
        lines.extend(counts_on_entry.then(|| format!("if ({count}) return;")));
        lines.extend(
            fields.iter().filter(|field| self.is_asked(routine, field.needed_by)).map(keep),
        );
        // A link's callback can use the new program before the call has returned it.
        let linked =
            site.result.filter(|_| site.call.function.has(Effect::Links) && counts_on_entry);
        lines.extend(
            linked.map(|program| format!("{} = passed;", self.shared.names.variable(program))),
        );
        lines.extend(body);
        lines.extend(
            (counts_on_entry || self.is_asked(routine, ended.needed_by)).then(|| keep(ended)),
        );
        lines.extend((!counts_on_entry).then(|| format!("{count};")));

        // No variable of the scenario's may be hidden.
        let own = |parameters: String, name| {
            parameters.replace(&format!("{name},"), &format!("passed_{name},"))
        };
        let parameters = ["text", "info", "size", "count", "pointers"]
            .into_iter()
            .fold(parameters.to_owned(), own);
        let signature = format!("static void CL_CALLBACK {name}({parameters}void *user_data)");
        Some(Function { name, signature, lines })
    }

    pub(super) fn test_of_callback(&self, fact: Fact) -> Option<Test> {
        let (writer, callback) = (self.writer, fact.subjects().next()?);
        let Subject::Routine(routine) = callback else { return None };
        let (record, title, ran) =
            (writer.names.mark(routine), writer.title(callback), writer.ran(callback));
        Some(match fact {
            Fact::Gets(_, expected) => {
                let status = format!("{record}.status");
                let holds = match writer.checks.status(expected) {
                    Expected::Error => Condition::less(&status, "0"),
                    _ => Condition::equal(
                        &status,
                        &writer.checks.value(expected, Some(Info::EventStatus))?,
                    ),
                };
                ran.and(holds).seeing(format!("{title} got status %d"), &status)
            }
            Fact::Given(_, object) => writer.is_handle(
                ran,
                &format!("{title} was given"),
                &format!("{record}.given"),
                Handle::Of(object),
            )?,
            Fact::On(_, Host::Queue(queue)) => {
                let thread = writer.note(Subject::Call(writer.checks.maker(queue)?), Note::Thread);
                let is_same = format!("pthread_equal({record}.id, {thread})");
                ran.and(Condition::is(&is_same))
                    .seeing("on that queue's thread: %d".to_owned(), &is_same)
            }
            _ => return None,
        })
    }
}
