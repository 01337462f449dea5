//! Reads what a claim says of an operation's completion.

use super::Reader;
use crate::operation::{Field, sends};
use crate::read::cursor::Parsed;
use crate::read::names::{Meaning, Scope};
use crate::read::values;
use crate::{Expected, Fact, Role, Subject};
use tenure_model::{Function, Handle, Id, Kind, Operation, Param, Type};

/// An operation that a claim names.
#[derive(Clone, Copy)]
pub(super) struct Posted {
    pub routine: usize,
    pub function: Function,
}

impl Reader<'_> {
    pub(super) fn operation(&self, subject: Subject) -> Option<Posted> {
        let Subject::Routine(routine) = subject else { return None };
        Some(Posted { routine, function: self.scenario.operation_of(routine)?.call.function })
    }

    /// The site of a call, or of the call that posts an operation.
    pub(super) fn call(&self, subject: Subject) -> Option<usize> {
        match subject {
            Subject::Call(site) => Some(site),
            _ => match self.scenario.routines[self.operation(subject)?.routine].role {
                Role::Callback { site } => Some(site),
                Role::Main | Role::Thread => None,
            },
        }
    }

    pub(super) fn verbs_of_operations(&self) -> impl Iterator<Item = &'static str> + use<> {
        let api = self.api();
        let posts = api.functions().any(|function| function.operation() == Operation::Post);
        let is_reported =
            move |field: &Field| api.functions().any(|function| field.is_reported_by(function));
        let fields = Field::ALL.into_iter().filter(is_reported).map(Field::verb);
        posts.then_some("completes").into_iter().chain(fields)
    }

    /// What may stand before the field's verb, in words.
    pub(super) fn reporters_of(&self, field: Field) -> String {
        // A vector or `msg` form goes with the plain one.
        let is_plain =
            |function: &Function| function.params().all(|param| param != Param::IovCount);
        let functions = self
            .api()
            .functions()
            .filter(|&function| field.is_reported_by(function))
            .filter(is_plain);
        let names: Vec<&str> = functions.map(Function::name).collect();
        format!("the result of `{}`", names.join("` or `"))
    }

    pub(super) fn completion_status(&mut self) -> Parsed<Expected> {
        if self.cursor.eat_keyword("error") {
            return Ok(Expected::Error);
        }
        values::completion_status(&mut self.cursor, self.scenario.version.api()).map(Expected::Code)
    }

    /// Reads what follows the field's verb.
    pub(super) fn report(&mut self, routine: usize, field: Field) -> Parsed<Fact> {
        Ok(match field {
            Field::Message => Fact::Matches(routine, self.message()?),
            Field::Source => Fact::From(routine, self.peer()?),
            Field::Length => Fact::Receives(routine, self.length()?),
            Field::Overflow => Fact::Overflows(routine, self.length()?),
            Field::Tag => Fact::Tagged(routine, values::bits(&mut self.cursor, "a tag")?),
            Field::CqData => Fact::CqData(routine, values::bits(&mut self.cursor, "data")?),
            Field::Data => {
                let Type::Bytes(limit) = Param::Data.ty() else { unreachable!("data is bytes") };
                self.payloads.push(values::bytes(&mut self.cursor, limit)?);
                Fact::Carries(routine, self.payloads.len() - 1)
            }
        })
    }

    fn message(&mut self) -> Parsed<Id> {
        let word = self.cursor.name("a send or a post")?;
        self.names.expect(&word, &Scope::default(), "a send or a post", |meaning| {
            let call = &self.scenario.sites[self.site(meaning)?].call;
            sends(call.function).then_some(call.id)
        })
    }

    fn peer(&mut self) -> Parsed<Handle> {
        const NO_ADDRESS: &str = "FI_ADDR_NOTAVAIL";
        let word = self.cursor.name(&format!("an endpoint, a NIC or {NO_ADDRESS}"))?;
        if word.text == NO_ADDRESS {
            return Ok(Handle::Null);
        }
        let peer = |meaning| {
            let Meaning::Variable(variable) = meaning else { return None };
            let has_address =
                matches!(self.scenario.kind_of(variable)?, Kind::Endpoint | Kind::Nic);
            self.scenario.object_of(variable).filter(|_| has_address).map(Handle::Of)
        };
        self.names
            .expect(&word, &Scope::default(), "an endpoint or a NIC", peer)
            .map_err(|mistake| mistake.suggesting(word.text, [NO_ADDRESS]))
    }

    fn length(&mut self) -> Parsed<u64> {
        let length = self.cursor.number_in("a number of bytes", 0..=i32::MAX)?;
        Ok(length.unsigned_abs().into())
    }
}
