//! What calls and callbacks do to the objects of a timeline.

use super::{Awaited, Entered, Follower, Handle, remember};
use crate::timeline::cast::Cast;
use crate::timeline::parts::{Activity, Bar};
use tenure_model::{Call, Code, Function, Kind, Operation, Param};

impl Follower<'_> {
    pub(super) fn enter(
        &mut self,
        line: usize,
        thread: u64,
        call: &Call<Handle>,
        number: Option<u64>,
        [name, event_name, callback_name]: [&Option<String>; 3],
    ) -> String {
        let (function, operation) = (call.function, call.function.operation());
        let given_up: &[Handle] = match function {
            Function::SvmFree => call.handles(Param::Svm),
            Function::EnqueueSvmFree => call.handles(Param::Pointers),
            Function::EnqueueUnmapMemObject => call.handles(Param::Mapping),
            _ if matches!(operation, Operation::Retain | Operation::Release) => {
                call.first_handle().map_or(&[], std::slice::from_ref)
            }
            _ => &[],
        };
        let find = if function == Function::EnqueueUnmapMemObject {
            Cast::find_mapping
        } else {
            Cast::find
        };
        let targets =
            given_up.iter().filter_map(|it| find(&mut self.cast, it.as_ref()?, line)).collect();

        let mut started = None;
        if let Some(number) = number {
            let subject = call.first_handle().and_then(|it| self.cast.find(it.as_ref()?, line));
            let awaited = if operation == Operation::Post {
                let name = name.clone().unwrap_or_else(|| format!("operation {number}"));
                let member = self.cast.create(name.clone(), Kind::Operation, line);
                self.cast.alias(&name, member);
                started = Some(member);
                Awaited { name, on: started, is_destructor: false }
            } else {
                let name = callback_name.clone().or_else(|| self.christen("callback"));
                let is_destructor = operation == Operation::SetDestructor;
                if let Some(life) = subject.and_then(|it| self.cast.touch(it, line)) {
                    life.is_watched |= is_destructor;
                }
                Awaited {
                    name: name.unwrap_or_else(|| format!("#{number}")),
                    on: subject,
                    is_destructor,
                }
            };
            self.awaited.insert(number, awaited);
        }

        let callback = number.map(|number| self.name_of_number(number));
        let arguments = self.arguments(line, call, callback.as_deref());
        let subject = name.clone().or_else(|| Some(self.spell(line, call.first_handle()?)));
        let entered = Entered {
            function,
            is_seen: !call.flag(Param::Unseen),
            targets,
            operation: started,
            name: name.clone(),
            event_name: event_name.clone(),
        };
        let (title, subject) = (function.to_string(), subject.unwrap_or_default());
        self.open(line, thread, Activity::Call, title, subject, Some(entered));
        format!("{function}({})", arguments.join(", "))
    }

    /// Takes the effect of a call that has returned, and names the handles that it gave.
    pub(super) fn leave(
        &mut self,
        bar: &Bar,
        line: usize,
        call: Entered,
        code: Code,
        [handle, event]: [&Handle; 2],
    ) -> Vec<String> {
        if code != Code::SUCCESS {
            call.operation.into_iter().for_each(|refused| self.cast.release(refused, line));
            return handle.iter().chain(event).cloned().collect();
        }
        for target in call.targets {
            match call.function.operation() {
                Operation::Retain => self.cast.retain(target, line),
                _ => self.cast.release(target, bar.begins),
            }
        }
        let kind =
            call.function.makes().filter(|it| !matches!(it, Kind::Platform | Kind::RootDevice));
        let products = [(handle, kind, call.name), (event, Some(Kind::Event), call.event_name)];
        let mut names = Vec::new();
        for (address, kind, name) in products {
            let Some(address) = address else { continue };
            let member = match (kind, call.operation) {
                (_, Some(operation)) => Some(operation),
                (Some(_), _) if !call.is_seen => None,
                (Some(kind), _) => {
                    let name = name.clone().or_else(|| self.christen(kind.name()));
                    Some(self.cast.create(name.unwrap_or(address.clone()), kind, line))
                }
                // A query gives an object that is there already, perhaps under a further name.
                (None, _) => self.cast.find(address, line),
            };
            match member {
                Some(member) if kind == Some(Kind::Mapping) => self.cast.map(address, member),
                Some(member) => self.cast.alias(address, member),
                None => self.cast.disown(address),
            }
            name.zip(member).into_iter().for_each(|(name, member)| self.cast.alias(&name, member));
            names.push(match member.and_then(|it| self.cast.name(it)).filter(|it| it != address) {
                Some(name) => format!("{name} at {address}"),
                None => address.clone(),
            });
        }
        names
    }

    /// A callback or a completion begins. Gives its name, and that of its object.
    pub(super) fn begin(&mut self, line: usize, number: u64) -> (String, Option<String>) {
        let Some(Awaited { name, on, is_destructor }) = self.awaited.remove(&number) else {
            return (self.name_of_number(number), None);
        };
        remember(&mut self.begun, (number, name.clone()));
        let Some((member, life)) = on.and_then(|it| Some((it, self.cast.touch(it, line)?))) else {
            return (name, None);
        };
        if is_destructor {
            life.destroyed.get_or_insert(line);
        }
        let object = life.name.clone();
        if life.kind == Kind::Operation {
            self.cast.release(member, line);
        }
        (name, Some(object))
    }
}
