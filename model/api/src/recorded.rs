//! How calls appear in the recording of a program.

use crate::*;

impl Function {
    /// The function of this name that a program's trace can hold.
    pub fn recorded(name: &str) -> Option<Function> {
        let other = || Function::RECORDED_ONLY.iter().copied().find(|it| it.name() == name);
        Function::from_name(name).or_else(other)
    }

    /// The parameters that a program's trace can give.
    pub fn recorded_params(self) -> impl Iterator<Item = Param> {
        use Param::*;
        let extra = match self {
            Function::GetDeviceIDs => Some(Platform),
            Function::BuildProgram => Some(Devices),
            Function::GetProgramBuildInfo => Some(Device),
            Function::SetKernelArg => Some(IsObject),
            _ => None,
        };
        let is_staged =
            |it: &Param| matches!(it, Fail | Long | Abort | Broken | Until | Parameters);
        self.params().filter(move |it| !is_staged(it)).chain(extra).chain([Unseen])
    }

    /// Whether a handle that it returns with an error code stands for an object all the same.
    pub fn creates_despite_errors(self) -> bool {
        self == Function::LinkProgram
    }

    /// Whether a program's call takes effect as it is entered. A flush or a wait then covers
    /// only the commands that it is sure to.
    pub fn acts_at_entry(self) -> bool {
        matches!(self.operation(), Operation::Flush | Operation::Finish | Operation::Wait)
    }

    /// Whether the real function makes any number of objects, none included.
    pub fn makes_several(self) -> bool {
        matches!(self.makes(), Some(Kind::Platform | Kind::RootDevice | Kind::SubDevice))
            || self == Function::CreateKernelsInProgram
    }
}

impl Call {
    /// Whether the handles that were left out, as unknown, leave nothing to say of its effect.
    pub fn is_opaque(&self) -> bool {
        use Operation::*;
        self.flag(Param::Unseen) && {
            let maps = self.function.makes() == Some(Kind::Mapping)
                || self.function == Function::EnqueueUnmapMemObject;
            let needs_only_subject =
                matches!(self.function.operation(), Enqueue | Wait | SetArgument | Build | Compile);
            self.first_handle().is_none() || maps || !needs_only_subject
        }
    }
}
