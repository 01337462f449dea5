//! The statements of each of OpenCL's calls.

use super::Plain;
use crate::opencl::arguments::{Arguments, Spelling, declarations};
use crate::opencl::lacking_codes;
use crate::plain::{Condition, MAY_FAIL, Note};
use tenure_model::c::{Returns, Role};
use tenure_model::{Info, Kind, Operation, Param, Stage, Version};
use tenure_scenario::Subject;

impl Plain<'_> {
    pub(super) fn statements(&self, index: usize) -> Vec<String> {
        let (site, subject) = (&self.shared.scenario.sites[index], Subject::Call(index));
        let result = site.result.map(|result| self.shared.names.variable(result));
        let own_result =
            || result.clone().unwrap_or_else(|| self.writer.note(subject, Note::Handle));
        let mut lines = match (site.call.function.operation(), site.call.number(Param::Index)) {
            (Operation::Discover(kind), Some(nth @ 1..)) => match &result {
                Some(result) => self.find(kind, self.shared.device_at(nth as usize), result),
                None => Vec::new(),
            },
            (Operation::Discover(kind), _) => {
                let found = if kind == Kind::Platform { &self.platform } else { &self.device };
                let other = result.iter().filter(|&result| result != found);
                other.map(|result| format!("{result} = {found};")).collect()
            }
            (Operation::Create(Kind::HostMemory), _) => {
                vec![self.shared.without_driver(site, &own_result()) + ";"]
            }
            (Operation::Touch, _) => vec![self.shared.without_driver(site, "") + ";"],
            _ => {
                let mut lines = self.with_driver(index, result.clone());
                if let Some((thread, queue)) = self.writer.noted(subject, Note::Thread).zip(result)
                {
                    let query = format!("{:#x}", Info::QueueThread.number());
                    lines.push(format!("CHECK(clGetCommandQueueInfo({queue}, {query}, sizeof(pthread_t), &{thread}, NULL));"));
                }
                return lines;
            }
        };
        lines.extend(
            self.writer.noted(subject, Note::Code).map(|code| format!("{code} = CL_SUCCESS;")),
        );
        lines
    }

    fn with_driver(&self, index: usize, result: Option<String>) -> Vec<String> {
        let (writer, names, site) =
            (self.writer, self.shared.names, &self.shared.scenario.sites[index]);
        let (subject, function) = (Subject::Call(index), site.call.function);
        let until = site.call.number(Param::Until).map(Stage::describe);
        let number = until.as_ref().map(|_| writer.note(subject, Note::Number));
        let code = writer.noted(subject, Note::Code);
        let spelling = Spelling {
            // A context's devices say which platform it is on.
            platform: (function != tenure_model::Function::CreateContext)
                .then(|| self.platform.clone()),
            device: self.device.clone(),
            code: code.clone().unwrap_or("err".to_owned()),
            number: writer.noted(subject, Note::Number),
            handle: writer.noted(subject, Note::Handle),
            function: site.callback.map(|routine| self.function_of(routine)).unwrap_or_default(),
            user_data: match site.callback.filter(|&routine| !self.is_idle(routine)) {
                Some(routine) => format!("&{}", names.mark(routine)),
                None => "NULL".to_owned(),
            },
            long_spins: "&long_spins".to_owned(),
            has_union: self.target >= Version::V2_0,
        };
        let mut all = self.locals.borrow_mut();
        let locals = all.entry(site.routine).or_default();
        let known = locals.len();
        let arguments = Arguments::of(self.shared, index, &spelling, writer.pool, locals);
        let mut lines =
            Vec::from_iter(declarations(&locals[known..]).into_iter().map(|line| line + ";"));
        let call = format!("{function}({})", arguments.join(", "));

        let assign = |result: &Option<String>| {
            result.as_ref().map(|result| format!("{result} = ")).unwrap_or_default()
        };
        let must_succeed = writer.must_succeed(index);
        match (function.returns(), until.zip(number)) {
            (_, Some((until, number))) => {
                // Statuses count down.
                let is_early = Condition::less(&until, &number);
                let succeeds = code.as_ref().map(|code| !Condition::is(code));
                let statement = match &code {
                    Some(code) => format!("{code} = CALL({call})"),
                    None => format!("CHECK({call})"),
                };
                let again = Condition::all(succeeds.into_iter().chain([is_early]));
                lines.extend([
                    "do {".to_owned(),
                    format!("    {statement};"),
                    format!("}} while ({again} && !usleep(1000));"),
                ]);
            }
            (Returns::Code, _) => lines.push(writer.statement(index, &call)),
            (Returns::Nothing, _) => {
                lines.push(format!("CALL({call});"));
                lines.extend(code.iter().map(|code| format!("{code} = CL_SUCCESS;")));
            }
            _ if function.roles().any(|role| role == Role::CodeOut) => {
                let remark = if must_succeed || code.is_some() { "" } else { MAY_FAIL };
                lines.push(format!("{}CALL({call});{remark}", assign(&result)));
                lines.extend(must_succeed.then(|| "check(err);".to_owned()));
            }
            _ => {
                let result = result.unwrap_or_else(|| writer.note(subject, Note::Handle));
                let lack = self.shared.lowered[index].code_if_null.expect("it reports no code");
                lines.push(format!("{result} = CALL({call});"));
                let outcome = format!("{result} ? CL_SUCCESS : {lack}");
                lines.extend(code.iter().map(|code| format!("{code} = {outcome};")));
                lines.extend(must_succeed.then(|| format!("check({outcome});")));
            }
        }
        if let Some(code) = code {
            let lacks = lacking_codes(self.shared.scenario, site).into_iter();
            let is_lacking =
                Condition::any(lacks.map(|lack| Condition::equal(&code, &lack.to_string())));
            let skip = format!("if ({is_lacking}) STOP(77, \"SKIP: it needs {function}\\n\");");
            lines.extend((is_lacking != Condition::FALSE).then_some(skip));
        }
        lines
    }
}
