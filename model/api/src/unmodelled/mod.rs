//! The names of real functions that have no row, so that they are not taken for misspellings.

use crate::{Api, Function};

impl Api {
    /// Whether this API has a function of this name that no scenario can call.
    pub fn is_unmodelled(self, name: &str) -> bool {
        match Function::recorded(name).filter(|function| function.api() == self) {
            Some(_) => Function::from_name(name).is_none(),
            None => self.names_without_rows().any(|other| other == name),
        }
    }

    fn names_without_rows(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Api::OpenCl => include_str!("opencl.txt"),
            Api::Fabric => include_str!("fabric.txt"),
            Api::Gni => "",
        };
        names.split_whitespace()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_function_that_scenarios_lack_is_unmodelled() {
        for name in ["clCreatePipe", "clUnloadCompiler", "clEnqueueWaitSemaphoresKHR"] {
            assert!(Api::OpenCl.is_unmodelled(name), "{name}");
        }
        for name in ["clFinish", "clFinnish", "fi_mr_reg"] {
            assert!(!Api::OpenCl.is_unmodelled(name), "{name}");
        }
        assert!(Api::Fabric.is_unmodelled("fi_mr_reg") && Api::Fabric.is_unmodelled("fi_getname"));
    }

    #[test]
    fn a_function_leaves_the_list_when_it_gets_a_row() {
        for &api in Api::ALL {
            let has_row =
                |name: &&str| Function::recorded(name).is_some_and(|row| row.api() == api);
            assert_eq!(api.names_without_rows().find(has_row), None);
        }
    }
}
