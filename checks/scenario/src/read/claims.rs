//! Reads claims, against a scenario whose names are known.

mod answers;
mod completions;

use super::cursor::{Cursor, Parsed, Word};
use super::lexer::Lexeme;
use super::names::{Meaning, Names, Scope};
use super::{Mistakes, header};
use crate::limits::MAX_FACTS;
use crate::operation::Field;
use crate::outcome::Observation;
use crate::print::claim_text;
use crate::{
    Claim, Conjunct, Diagnostic, Expected, Fact, Host, Quantifier, Scenario, Site, Subject,
};
use tenure_model::{Api, Function, Id, Kind, Operation, Party, Rule};

const VERBS: [&str; 8] = ["runs", "before", "on", "returns", "answers", "gets", "repeats", "given"];
const ENDINGS: [&str; 4] = ["deadlock", "leak", "misuse", "crash"];

pub(super) fn read_all(
    scenario: &Scenario,
    names: &Names,
    starts: Vec<Cursor>,
    mistakes: &mut Mistakes,
) -> Vec<Claim> {
    let mut claims = Vec::new();
    let mut facts = 0;
    for cursor in starts {
        if mistakes.is_full() {
            break;
        }
        let Some(claim) = mistakes.keep(Reader::new(cursor, scenario, names).claim()) else {
            continue;
        };
        facts += claim.conjuncts.len();
        if facts > MAX_FACTS {
            let message = format!("the claims have more facts than the limit of {MAX_FACTS}");
            mistakes.add(Diagnostic::new(&claim.span, message));
            break;
        }
        claims.push(claim);
    }
    claims
}

pub(super) fn read_observation(
    scenario: &Scenario,
    names: &Names,
    cursor: Cursor,
) -> Parsed<Observation> {
    let mut reader = Reader::new(cursor, scenario, names);
    let observation = match reader.subject() {
        Ok(subject) if reader.cursor.is_at(Lexeme::End) => reader.everything_about(subject),
        _ => {
            reader.cursor = cursor;
            Observation::of_facts([reader.fact()?])
        }
    };
    reader.cursor.expect(Lexeme::End, "nothing more")?;
    Ok(observation)
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    scenario: &'a Scenario,
    names: &'a Names,
    /// The bytes that the facts so far have named.
    payloads: Vec<Vec<u8>>,
}

impl<'a> Reader<'a> {
    fn new(cursor: Cursor<'a>, scenario: &'a Scenario, names: &'a Names) -> Self {
        Reader { cursor, scenario, names, payloads: Vec::new() }
    }

    fn api(&self) -> Api {
        self.scenario.version.api()
    }

    fn claim(mut self) -> Parsed<Claim> {
        let start = self.cursor.token();
        let quantifiers = Quantifier::ALL.map(|quantifier| (quantifier.name(), quantifier));
        let quantifier = self.cursor.word("a claim")?.one_of("claim", quantifiers)?;
        let mut conjuncts = Vec::new();
        while conjuncts.is_empty() || self.cursor.eat_keyword("and") {
            let negated = self.cursor.eat_keyword("not");
            conjuncts.push(Conjunct { negated, fact: self.fact()? });
        }
        let mut under = Vec::new();
        if self.cursor.eat_keyword("under") {
            header::add_readings(&mut self.cursor, self.scenario.version.api(), &mut under)?;
        } else if !self.cursor.is_at_statement_end() {
            let mistake = self.cursor.expected("`and`, `under` or the end of the line");
            return Err(mistake.suggesting(self.cursor.text(), ["and", "under"]));
        }
        self.cursor.expect_statement_end()?;

        let (span, line) = (self.cursor.span_from(start), start.line);
        let (text, payloads) = (String::new(), self.payloads);
        let mut claim = Claim { quantifier, conjuncts, under, span, line, text, payloads };
        claim.text = claim_text(self.scenario, &claim);
        Ok(claim)
    }

    fn fact(&mut self) -> Parsed<Fact> {
        if self.cursor.eat_keyword("deadlock") {
            return Ok(Fact::Deadlock);
        } else if self.cursor.eat_keyword("leak") {
            return Ok(Fact::Leak);
        } else if self.cursor.eat_keyword("misuse") {
            return self.rule().map(Fact::Misuse);
        } else if self.is_at_crash() {
            self.cursor = self.cursor.ahead();
            return Ok(Fact::Crash);
        }
        let (start, first_word) = (self.cursor.token(), self.cursor.text());
        let subject = self.subject().map_err(|mistake| mistake.suggesting(first_word, ENDINGS))?;
        let subject_span = self.cursor.span_from(start);
        let verb = self.verb()?;
        let misfit = |wanted: &str| {
            Diagnostic::new(&subject_span, format!("`{}` needs {wanted} before it", verb.text))
        };
        let operation = self.operation(subject);
        if let Some(field) = Field::asked_by(verb.text, self.api()) {
            return match operation.filter(|posted| field.is_reported_by(posted.function)) {
                Some(operation) => self.report(operation.routine, field),
                None => Err(misfit(&self.reporters_of(field))),
            };
        }
        let registration = match subject {
            Subject::Routine(routine) => self.scenario.registration_of(routine),
            _ => None,
        };
        match (verb.text, subject) {
            ("completes", _) => {
                operation.map(|_| Fact::Runs(subject)).ok_or_else(|| misfit("an operation"))
            }
            ("runs", _) => Ok(Fact::Runs(subject)),
            ("before", _) => Ok(Fact::Before(subject, self.subject()?)),
            ("on", Subject::Routine(routine)) if registration.is_some() => {
                Ok(Fact::On(routine, self.host()?))
            }
            ("repeats", Subject::Routine(routine)) if registration.is_some() => {
                if registration.is_some_and(|site| site.call.reports_errors()) {
                    let mistake = misfit("a callback that comes at most once");
                    return Err(mistake.help("an error callback may come any number of times"));
                }
                Ok(Fact::Repeats(routine))
            }
            ("given", Subject::Routine(routine))
                if registration.is_some() && operation.is_none() =>
            {
                if !registration.is_some_and(Site::passes_handle) {
                    return Err(misfit("a callback that is passed a handle"));
                }
                let word = self.cursor.name("an object")?;
                Ok(Fact::Given(routine, self.object(&word)?.0))
            }
            ("on" | "repeats" | "given", _) => Err(misfit("a callback")),
            ("gets", Subject::Routine(routine)) if self.is_passed_a_status(routine) => {
                Ok(Fact::Gets(routine, self.status()?))
            }
            ("gets", _) => match operation {
                Some(operation) => Ok(Fact::Gets(operation.routine, self.completion_status()?)),
                None if self.api() == Api::OpenCl => Err(misfit("an event callback")),
                None => Err(misfit("an operation")),
            },
            ("returns", _) => {
                let site = self.call(subject).ok_or_else(|| misfit("a call's label"))?;
                Ok(Fact::Returns(site, self.code()?))
            }
            _ => {
                let site = self.call(subject).ok_or_else(|| misfit("a query's label"))?;
                let answer = self.answer(site)?.map(|answer| Fact::Answers(site, answer));
                answer.ok_or_else(|| misfit("a query of a count, status or handle"))
            }
        }
    }

    /// `crash` is not reserved, so it is a name where a verb follows.
    fn is_at_crash(&self) -> bool {
        let next = self.cursor.ahead();
        self.cursor.text() == "crash"
            && (next.is_at_statement_end() || matches!(next.text(), "and" | "under"))
    }

    /// One of the verbs that the scenario's API has a use for.
    fn verb(&mut self) -> Parsed<Word<'a>> {
        let verbs: Vec<&str> = VERBS.into_iter().chain(self.verbs_of_operations()).collect();
        let (last, others) = verbs.split_last().expect("there are verbs");
        let word = self.cursor.word(&format!("`{}` or `{last}`", others.join("`, `")))?;
        word.one_of("verb", verbs.iter().map(|&verb| (verb, ())))
            .map_err(|mistake| mistake.help(format!("use one of: {}", verbs.join(", "))))?;
        Ok(word)
    }

    fn rule(&mut self) -> Parsed<Option<Rule>> {
        if !self.cursor.is_at(Lexeme::Word) || matches!(self.cursor.text(), "and" | "under") {
            return Ok(None);
        }
        let word = self.cursor.word("a rule")?;
        let rule = word
            .one_of("rule", Rule::ALL.iter().map(|&rule| (rule.name(), rule)))
            .map_err(|mistake| mistake.help("`tenure explain` lists the rules"))?;
        if !rule.concerns(self.api()) {
            return Err(word.foreign_to(self.api()));
        }
        if rule.party() != Party::Application {
            return Err(word.mistake(format!("`{rule}` binds the driver, so no program breaks it")));
        }
        Ok(Some(rule))
    }

    fn subject(&mut self) -> Parsed<Subject> {
        let instant = self.cursor.text();
        if matches!(instant, "start" | "end" | "deletion") && self.cursor.ahead().text() == "of" {
            self.cursor = self.cursor.ahead().ahead();
            return Ok(match instant {
                "start" => Subject::Start(self.command()?),
                "end" => Subject::End(self.command()?),
                _ => Subject::Deletion(self.mortal_object()?),
            });
        }
        let word = self.cursor.name("a name, `deadlock`, `leak` or `misuse`")?;
        self.names.expect(&word, &Scope::default(), "a subject", |meaning| match meaning {
            Meaning::Thread(routine) | Meaning::Callback(routine) => {
                Some(Subject::Routine(routine))
            }
            _ => (meaning.callback(self.scenario).map(Subject::Routine))
                .or_else(|| self.site(meaning).map(Subject::Call)),
        })
    }

    fn command(&mut self) -> Parsed<Id> {
        let word = self.cursor.name("a command")?;
        self.names.expect(&word, &Scope::default(), "an enqueued command", |meaning| {
            let call = &self.scenario.sites[self.site(meaning)?].call;
            (call.function.operation() == Operation::Enqueue).then_some(call.id)
        })
    }

    fn mortal_object(&mut self) -> Parsed<Id> {
        let word = self.cursor.name("an object")?;
        match self.object(&word)? {
            (_, Kind::Platform | Kind::RootDevice) => {
                Err(word.mistake(format!("`{}` is never deleted", word.text)))
            }
            _ if self.api() != Api::OpenCl => Err(word
                .mistake(format!("`deletion of` does not apply to {}", self.api().title()))
                .help("label the call that closes or frees it")),
            (object, _) => Ok(object),
        }
    }

    fn object(&self, word: &Word) -> Parsed<(Id, Kind)> {
        let variable = self.names.expect(word, &Scope::default(), "an object", |m| match m {
            Meaning::Variable(variable) => Some(variable),
            _ => None,
        })?;
        let object = self.scenario.object_of(variable).zip(self.scenario.kind_of(variable));
        object.ok_or_else(|| {
            word.mistake(format!("`{}` holds a query's answer, which can vary", word.text))
                .help("use the name that the object got when it was created")
        })
    }

    fn host(&mut self) -> Parsed<Host> {
        let word = self.cursor.name("a thread, a queue or `driver`")?;
        if word.text == "driver" && self.names.find(&word, &Scope::default()).is_none() {
            return Ok(Host::Driver);
        }
        let host = |meaning| match meaning {
            Meaning::Thread(routine) => Some(Host::Thread(routine)),
            Meaning::Variable(variable) if self.scenario.kind_of(variable) == Some(Kind::Queue) => {
                self.scenario.object_of(variable).map(Host::Queue)
            }
            _ => None,
        };
        self.names
            .expect(&word, &Scope::default(), "a thread or a created queue", host)
            .map_err(|mistake| mistake.suggesting(word.text, ["driver"]))
    }

    fn everything_about(&self, subject: Subject) -> Observation {
        match subject {
            Subject::Call(site) => Observation::of_call(self.scenario, site),
            Subject::Routine(routine) if self.operation(subject).is_some() => {
                Observation::of_operation(self.scenario, routine)
            }
            Subject::Routine(routine) if self.scenario.registration_of(routine).is_some() => {
                let status = Fact::Gets(routine, Expected::Error);
                let status = self.is_passed_a_status(routine).then_some(status);
                Observation::of_facts(
                    std::iter::once(Fact::On(routine, Host::Driver)).chain(status),
                )
            }
            _ => Observation::of_facts([Fact::Runs(subject)]),
        }
    }

    /// The call that a label or a result's name stands for.
    fn site(&self, meaning: Meaning) -> Option<usize> {
        match meaning {
            Meaning::Label(site) => Some(site),
            Meaning::Variable(variable) => Some(self.scenario.variables[variable].site),
            Meaning::Thread(_) | Meaning::Callback(_) => None,
        }
    }

    fn is_passed_a_status(&self, routine: usize) -> bool {
        let registration = self.scenario.registration_of(routine);
        registration.is_some_and(|site| site.call.function == Function::SetEventCallback)
    }
}
