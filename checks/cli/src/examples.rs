//! What `--help` shows beneath the flags.

pub const TENURE: &str = "\
Examples:
  tenure check my.scenario                      What may this program observe?
  tenure replay my.scenario --driver oclgrind   Does this driver stay inside that?
  tenure run -- ./app                           Whose fault is this crash, hang or leak?
  tenure explain released-handles               What does the standard say?

Exit status: 0 nothing is wrong, 1 a rule or claim is broken, 2 bad arguments or input,
3 inconclusive or nothing was supported.";

pub const CHECK: &str = "\
Examples:
  tenure check my.scenario
  tenure check cases/finish-does-not-wait-for-callbacks
  tenure check buffer/outlives-images --reading image-keeps-buffer";

pub const REPLAY: &str = "\
Examples:
  tenure replay
  tenure replay callback destructor --driver pocl --report reports
  tenure replay buffer/outlives-sub-buffers --driver oclgrind --html report.html
  tenure replay my.scenario --driver pocl --device 1 --wrap valgrind
  tenure replay --driver pocl --expect known.json --junit junit.xml";

pub const JUDGE: &str = "\
Examples:
  tenure judge trace.jsonl
  tenure judge traces/ --html report.html";

pub const RUN: &str = "\
Examples:
  tenure run -- ./app --size 64
  tenure run --break -- gdb --args ./app --size 64
  tenure run --junit tenure.xml --gen-suppressions known.supp -- pytest
  tenure run --timeout 30 --html report.html -- python3 test.py";

pub const HUNT: &str = "\
Examples:
  tenure hunt --driver pocl
  tenure hunt --driver fabric:shm --seconds 600 --out shm-findings";

pub const EXPORT: &str = "\
Examples:
  tenure export --c --plain buffer/outlives-sub-buffers > report.c
  tenure export --c race.scenario --runs 500 > race.c";

pub const REPORT: &str = "\
Examples:
  tenure report laptop.json cluster.json > comparison.md
  tenure report results/ --scenario callback/on-failure";

pub const EXPLAIN: &str = "\
Examples:
  tenure explain
  tenure explain destructor.reverse-order
  tenure explain released-handles";

pub const DRIVERS: &str = "\
Examples:
  tenure drivers
  OCL_ICD_VENDORS=build/my.icd tenure drivers";
