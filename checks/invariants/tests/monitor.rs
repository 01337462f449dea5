//! The monitor can fail: given what the model forbids, it names the invariant that is broken.

use std::sync::Arc;
use tenure_invariants::{Invariant, Monitor, Violation};
use tenure_model::*;
use tenure_scenario::{Operand, Scenario};

const MAIN: Thread = Thread::Numbered(0);

/// Takes every step that it is given, whatever the model says.
struct Rig {
    scenario: Scenario,
    model: State,
    monitor: Monitor,
}

impl Rig {
    /// Runs legal statements that never wait for a command.
    fn after(statements: &str) -> Rig {
        let scenario = tenure_scenario::parse(&format!("opencl 3.0\n{statements}")).unwrap();
        let mut rig = Rig { scenario, model: State::default(), monitor: Monitor::default() };
        for site in rig.scenario.sites.clone() {
            let call = site.call.map(|_, operand| match *operand {
                Operand::Variable(variable) => {
                    Handle::Of(rig.scenario.object_of(variable).unwrap())
                }
                _ => Handle::Null,
            });
            rig.allow(Step::Enter(MAIN, Arc::new(call)));
            let is_pending = |step: &Step| matches!(step, Step::TakeEffect(_) | Step::EndBuild(_));
            let semantics = rig.scenario.semantics();
            while let Some(step) = rig.model.hidden_steps(&semantics).into_iter().rfind(is_pending)
            {
                rig.allow(step);
            }
            let reply = rig.model.replies(&rig.scenario.semantics(), MAIN, &[])[0];
            rig.allow(Step::Return(MAIN, reply));
        }
        rig
    }

    fn id(&self, name: &str) -> Id {
        let mut ids = self.scenario.sites.iter().map(|site| site.call.id);
        ids.find(|&id| self.scenario.name_of(id) == name).unwrap()
    }

    fn begin(&self, name: &str) -> Step {
        let callback = self.id(name);
        Step::BeginCallback { thread: MAIN, callback, handle: None, status: None }
    }

    fn take(&mut self, step: Step) -> (Vec<Rule>, Result<(), Violation>) {
        let semantics = self.scenario.semantics();
        let report = self.model.step(&semantics, &step);
        let rules = report.breaches.iter().map(|breach| breach.rule).collect();
        (rules, self.monitor.observe(&semantics, &step, &report, &self.model))
    }

    #[track_caller]
    fn allow(&mut self, step: Step) {
        assert_eq!(self.take(step), (Vec::new(), Ok(())));
    }

    /// Both the model and the monitor must object, each in its own terms.
    #[track_caller]
    fn force(mut self, step: Step, rule: Rule, invariant: Invariant) {
        let (rules, verdict) = self.take(step);
        assert!(rules.contains(&rule), "{rules:?}");
        assert_eq!(verdict.unwrap_err().invariant, invariant);
    }

    /// Shows the monitor a step that the model never took.
    fn pretend(&mut self, step: Step, report: &Report) -> Result<(), Violation> {
        self.monitor.observe(&self.scenario.semantics(), &step, report, &self.model)
    }
}

const BUFFER: &str = "ctx = clCreateContext()\nbuf = clCreateBuffer(ctx)\n";
const DESTRUCTOR: &str = "clSetMemObjectDestructorCallback(buf, gone)\n";
const RELEASE: &str = "clReleaseMemObject(buf)\n";

#[test]
fn deleting_a_valid_object() {
    let rig = Rig::after(BUFFER);
    let step = Step::Delete(rig.id("buf"));
    rig.force(step, Rule::OutlivesReferences, Invariant::NotDeletedWhileValid);
}

#[test]
fn destroying_an_object_that_was_retained_and_released() {
    let rig = Rig::after(&format!("{BUFFER}{DESTRUCTOR}clRetainMemObject(buf)\n{RELEASE}"));
    let step = rig.begin("gone");
    rig.force(step, Rule::OutlivesReferences, Invariant::NotDeletedWhileValid);
}

#[test]
fn deleting_what_is_needed_in_each_way() {
    let queue = "queue = clCreateCommandQueue(ctx)\n";
    let write = format!("{BUFFER}{queue}write = clEnqueueWriteBuffer(queue, buf)\n");
    let kernel = format!(
        "{BUFFER}{queue}sampler = clCreateSampler(ctx)
         program = clCreateProgramWithSource(ctx)
         clBuildProgram(program)
         original = clCreateKernel(program, parameters: [buffer, sampler])
         clSetKernelArg(original, 0, buf)
         clSetKernelArg(original, 1, sampler)
         kernel = clCloneKernel(original)
         clReleaseKernel(original)
         clEnqueueNDRangeKernel(queue, kernel)\n"
    );
    let sub_buffer = format!("{BUFFER}sub = clCreateSubBuffer(buf)\n");
    let image = format!("reading image-keeps-buffer\n{BUFFER}clCreateImage(ctx, buffer: buf)\n");
    let waiter = format!("{write}clEnqueueMarkerWithWaitList(queue, after: [write])\n");
    let device = "root = clGetDeviceIDs()
         part = clCreateSubDevices(root)
         ctx = clCreateContext(devices: [part])
         clCreateCommandQueue(ctx, device: part)\n";
    let cases = [
        (BUFFER, "clReleaseContext", "ctx", Rule::ContextOutlivesAttached),
        (&sub_buffer, "clReleaseMemObject", "buf", Rule::BufferOutlivesSubBuffers),
        (&image, "clReleaseMemObject", "buf", Rule::BufferOutlivesImages),
        (&write, "clReleaseMemObject", "buf", Rule::MemoryOutlivesCommands),
        (&write, "clReleaseCommandQueue", "queue", Rule::QueueOutlivesCommands),
        (&write, "clReleaseEvent", "write", Rule::EventOutlivesItsWork),
        (&waiter, "clReleaseEvent", "write", Rule::EventOutlivesWaiters),
        (&kernel, "clReleaseMemObject", "buf", Rule::MemoryOutlivesCommands),
        (&kernel, "clReleaseSampler", "sampler", Rule::SamplerOutlivesCommands),
        (&kernel, "clReleaseKernel", "kernel", Rule::KernelOutlivesCommands),
        (&kernel, "clReleaseProgram", "program", Rule::ProgramOutlivesKernels),
        (device, "clReleaseDevice", "part", Rule::DeviceOutlivesQueues),
    ];
    for (statements, release, name, rule) in cases {
        println!("{rule}");
        let rig = Rig::after(&format!("{statements}{release}({name})"));
        let step = Step::Delete(rig.id(name));
        rig.force(step, rule, Invariant::NotDeletedWhileNeeded);
    }
}

#[test]
fn freeing_svm_that_a_command_uses() {
    let mut rig = Rig::after(
        "ctx = clCreateContext()
         queue = clCreateCommandQueue(ctx, out_of_order: true)
         pointer = clSVMAlloc(ctx)
         clEnqueueSVMMemFill(queue, pointer)
         free = clEnqueueSVMFree(queue, [pointer])",
    );
    let free = rig.id("free");
    rig.allow(Step::Advance(free, Stage::Submitted));
    let step = Step::Advance(free, Stage::Running);
    rig.force(step, Rule::SvmFreeAfterCommands, Invariant::NotDeletedWhileNeeded);
}

#[test]
fn calling_back_twice() {
    let mut rig = Rig::after(&format!("{BUFFER}{DESTRUCTOR}{RELEASE}"));
    rig.allow(rig.begin("gone"));
    rig.allow(Step::EndCallback(MAIN));
    let step = rig.begin("gone");
    rig.force(step, Rule::CallbackOnce, Invariant::CalledBackOnce);
}

#[test]
fn reporting_one_deletion_twice() {
    let mut rig = Rig::after(&format!("{BUFFER}{RELEASE}"));
    let mut report = Report::default();
    report.deleted.push(rig.id("buf"));
    let verdict = rig.pretend(Step::Delete(rig.id("buf")), &report);
    assert_eq!(verdict.unwrap_err().invariant, Invariant::DeletedOnce);
}

#[test]
fn losing_a_retain() {
    let mut rig = Rig::after(&format!("{BUFFER}clRetainMemObject(buf)\n{RELEASE}"));
    rig.model = Rig::after(&format!("{BUFFER}{RELEASE}")).model;
    let verdict = rig.pretend(Step::EndCallback(MAIN), &Report::default());
    assert_eq!(verdict.unwrap_err().invariant, Invariant::CountsAgree);
}

#[test]
fn forgetting_a_destructor() {
    let mut rig = Rig::after(&format!("{BUFFER}{DESTRUCTOR}{RELEASE}clReleaseContext(ctx)"));
    rig.model = State::default();
    let mut report = Report::default();
    report.deleted.extend([rig.id("buf"), rig.id("ctx")]);
    let verdict = rig.pretend(Step::Delete(rig.id("buf")), &report);
    assert_eq!(verdict.unwrap_err().invariant, Invariant::EndsClean);
}
