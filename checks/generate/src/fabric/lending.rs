//! The memory and the contexts that `main` lends to operations, and uses again as soon as it may.

use super::Draft;
use crate::draft::{call_on, one, takes};
use crate::routine::Var;
use crate::script::MAIN;
use std::collections::BTreeMap;
use tenure_model::{Call, Function, Intent, Param, Value};
use tenure_scenario::Operand;

#[derive(Default)]
pub(super) struct Loans {
    /// By the operation that has them.
    lent: BTreeMap<Var, Loan>,
    spare_contexts: Vec<u64>,
    contexts: u64,
}

#[derive(Clone, Copy)]
struct Loan {
    memory: Option<Var>,
    context: Option<u64>,
}

impl Draft<'_, '_> {
    /// Writes a post, perhaps with a buffer and a context that the scenario names.
    pub(super) fn make_with_loan(&mut self, stem: &str, mut call: Call<Operand>) -> Var {
        let is_plain = matches!(call.intent(), Some(Intent::Take | Intent::TakeMany));
        if !(self.world.uses.loans && self.actor == MAIN && is_plain) {
            return self.make(stem, &call);
        }
        let memory = self.make("memory", &call_on(Function::Malloc, &[]));
        call.set(Param::Host, one(memory));
        let context = takes(call.function, Param::OpContext).then(|| self.next_context());
        if let Some(context) = context {
            call.set(Param::OpContext, Value::Bits(context));
        }
        let operation = self.make(stem, &call);

        let mut loan = Loan { memory: Some(memory), context };
        if call.injects() || self.slips() {
            self.reuse(Loan { memory: loan.memory.take(), context: None });
        } else if self.slips() {
            self.reuse(Loan { memory: None, context: loan.context.take() });
        }
        self.world.loans.lent.insert(operation, loan);
        operation
    }

    fn next_context(&mut self) -> u64 {
        let loans = &mut self.world.loans;
        loans.spare_contexts.pop().unwrap_or_else(|| {
            loans.contexts += 1;
            loans.contexts
        })
    }

    /// `main` has seen the operation complete.
    pub(super) fn take_back(&mut self, operation: Var) {
        if let Some(loan) = self.world.loans.lent.remove(&operation) {
            self.reuse(loan);
        }
    }

    fn reuse(&mut self, Loan { memory, context }: Loan) {
        self.world.loans.spare_contexts.extend(context);
        if let Some(memory) = memory {
            let touch =
                if self.choices.one_in(3) { Function::HostRead } else { Function::HostWrite };
            self.call(&call_on(touch, &[memory]));
            self.call(&call_on(Function::Free, &[memory]));
        }
    }
}
