//! Shared virtual memory. An allocation has no count, so its whole life stays within one action.

use crate::draft::{Draft, call_on, list};
use crate::routine::{Role, Routine, Var};
use crate::writing::callback_name;
use tenure_model::*;

impl Draft<'_, '_> {
    pub fn use_svm(&mut self, routine: &mut Routine) -> Option<()> {
        (self.bounds.version >= Version::V2_0 && self.may_block(routine)).then_some(())?;
        let queue = self.provide(routine, Kind::Queue)?;
        let context = self.objects[queue].source?;
        let svm = self.call(routine, call_on(Function::SvmAlloc, &[context]))?.result?;
        let mut allocations = vec![svm];
        if !self.choices.one_in(3) {
            self.work_on_svm(routine, queue, &mut allocations);
            self.call(routine, call_on(Function::Finish, &[queue]));
        }
        for svm in allocations {
            self.free_svm(routine, queue, context, svm);
            routine.on_loan.remove(&svm);
        }
        Some(())
    }

    /// Enqueues commands on the first allocation, and adds any other that they need.
    fn work_on_svm(&mut self, routine: &mut Routine, queue: Var, all: &mut Vec<Var>) -> Option<()> {
        use Function::*;
        let svm = all[0];
        let on = |function, subject, regions: &[Var]| {
            call_on(function, &[subject]).with(Param::Regions, list(regions))
        };
        let command = match self.choices.up_to(4) {
            0 => call_on(EnqueueSvmMemFill, &[queue, svm]),
            1 => on(EnqueueSvmMigrateMem, queue, &[svm]),
            2 => {
                let context = self.objects[queue].source?;
                all.push(self.call(routine, call_on(SvmAlloc, &[context]))?.result?);
                on(EnqueueSvmMemcpy, queue, all)
            }
            3 => {
                let map = on(EnqueueSvmMap, queue, &[svm]).with(Param::Blocking, Value::Flag(true));
                self.call(routine, map)?;
                on(EnqueueSvmUnmap, queue, &[svm])
            }
            _ => {
                let kernel = self.own_kernel(routine)?;
                let argument = self.provide(routine, self.objects[kernel].parameter?)?;
                self.set_argument(routine, kernel, argument)?;
                self.call(routine, on(SetKernelExecInfo, kernel, &[svm]))?;
                self.enqueue(routine, call_on(EnqueueNDRangeKernel, &[queue, kernel]));
                return self.call(routine, on(SetKernelExecInfo, kernel, &[])).map(drop);
            }
        };
        self.enqueue(routine, command).map(drop)
    }

    /// The shadow's commands never end, so it would object to a free that `clFinish` has made safe.
    fn free_svm(&mut self, routine: &mut Routine, queue: Var, context: Var, svm: Var) {
        let direct = call_on(Function::SvmFree, &[context, svm]);
        // A queued free leaks if it is terminated, by a failure or with its context.
        if self.allows_failure || self.choices.one_in(2) {
            self.write_call(routine, direct);
            return;
        }
        let mut queued = call_on(Function::EnqueueSvmFree, &[queue]);
        queued.set(Param::Pointers, list(&[svm]));
        self.maybe_flag(&mut queued, Param::Notify, 2);
        let has_function = queued.flag(Param::Notify);
        let name = callback_name(self.write_call(routine, queued).number);
        self.call(routine, call_on(Function::Finish, &[queue]));
        if has_function {
            routine.lines.push(format!("await {name}"));
            let role = Role::Callback { prompt: true };
            let mut function = Routine { name, role, ..Routine::default() };
            self.write_call(&mut function, direct);
            self.callback_blocks.extend(function.block("callback"));
        }
    }
}
