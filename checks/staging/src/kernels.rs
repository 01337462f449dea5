//! The OpenCL C behind a scenario's kernels.

use crate::origins::{maker, original_kernel, source_of_kernel};
use std::collections::{BTreeMap, BTreeSet};
use tenure_api::{Call, Effect, Function, Kind, Param};
use tenure_scenario::{Operand, Scenario};

/// The source of a program that is meant not to build.
const BROKEN: &str = "#error this program is broken on purpose\n";

/// How long a `long` kernel should take: many times the longest delay between two calls.
pub const LONG_MS: u64 = 40;
/// The count at which timing begins.
pub const FEWEST_SPINS: usize = 1 << 10;
/// No device makes this many dependent multiplications in [`LONG_MS`].
pub const MOST_SPINS: usize = 1 << 28;
/// For a device whose time does not follow the count. Even an interpreter is soon done with it.
pub const UNTIMED_SPINS: usize = 1 << 16;

pub fn is_long_kernel<H>(call: &Call<H>) -> bool {
    call.function.has(Effect::Launches) && call.flag(Param::Long)
}

/// The type of a kernel's parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Parameter {
    Buffer,
    Image,
    /// An image made from a buffer has a type of its own.
    BufferImage,
    Sampler,
}

/// A scenario's kernels.
pub(crate) struct Kernels {
    /// By the site that creates each.
    signatures: BTreeMap<usize, Vec<Parameter>>,
    has_long_launch: bool,
    has_link: bool,
}

impl Kernels {
    /// Fails if the scenario passes one parameter two types of image.
    pub fn of(scenario: &Scenario) -> Result<Kernels, &'static str> {
        let mut images = BTreeMap::new();
        for site in &scenario.sites {
            let Some(value) = maker(scenario, site, Param::Value) else { continue };
            let value = &scenario.sites[value].call;
            let image = match (value.function, value.handles(Param::Buffer)) {
                (Function::CreateImage, [] | [Operand::Null]) => Parameter::Image,
                (Function::CreateImage, _) => Parameter::BufferImage,
                _ => continue,
            };
            let place = original_kernel(scenario, site).zip(site.call.number(Param::Index));
            if place.is_some_and(|place| *images.entry(place).or_insert(image) != image) {
                return Err("no kernel parameter takes both plain images and those of buffers");
            }
        }
        let mut signatures = BTreeMap::new();
        for (index, site) in scenario.sites.iter().enumerate() {
            let parameter = |(kind, position): (&Kind, i32)| match kind {
                Kind::Image => images.get(&(index, position)).copied().unwrap_or(Parameter::Image),
                Kind::Sampler => Parameter::Sampler,
                _ => Parameter::Buffer,
            };
            if site.call.function == Function::CreateKernel {
                let kinds = site.call.signature().unwrap_or_default();
                signatures.insert(index, kinds.iter().zip(0..).map(parameter).collect());
            }
        }
        let calls = || scenario.sites.iter().map(|site| &site.call);
        let has_long_launch = calls().any(is_long_kernel);
        let has_link = calls().any(|call| call.function.has(Effect::Links));
        Ok(Kernels { signatures, has_long_launch, has_link })
    }

    pub fn has_long_launch(&self) -> bool {
        self.has_long_launch
    }

    /// The name of the kernel that a site creates.
    pub fn name(&self, scenario: &Scenario, site: usize) -> String {
        let program = source_of_kernel(scenario, &scenario.sites[site]);
        name(&self.signatures[&site], &self.suffix(program))
    }

    /// A name for the source of the program that a site creates, and that source. It has all the
    /// scenario's kernels, and at least one.
    pub fn source(&self, scenario: &Scenario, site: usize) -> (String, String) {
        if scenario.sites[site].call.flag(Param::Broken) {
            return ("broken_source".to_owned(), BROKEN.to_owned());
        }
        let mut signatures: BTreeSet<_> = self.signatures.values().map(Vec::as_slice).collect();
        if signatures.is_empty() {
            signatures.insert(&[]);
        }
        let suffix = self.suffix(Some(site));
        let define = |signature| define(signature, &suffix, self.has_long_launch);
        (format!("source{suffix}"), signatures.into_iter().map(define).collect())
    }

    /// Programs that are linked must not have kernels of the same name.
    fn suffix(&self, program: Option<usize>) -> String {
        program.filter(|_| self.has_link).map_or(String::new(), |site| format!("_{site}"))
    }
}

/// The name and source of the kernel that is timed. It takes one buffer.
pub fn timed_kernel() -> (String, String) {
    (name(&[Parameter::Buffer], ""), define(&[Parameter::Buffer], "", true))
}

fn name(signature: &[Parameter], suffix: &str) -> String {
    let letter = |parameter: &Parameter| match parameter {
        Parameter::Buffer => 'b',
        Parameter::Image => 'i',
        Parameter::BufferImage => 'j',
        Parameter::Sampler => 's',
    };
    "spin_".chars().chain(signature.iter().map(letter)).chain(suffix.chars()).collect()
}

/// A kernel that `must_spin` does so as often as its global offset says, which needs no argument.
///
/// It touches its arguments only if `x` ends as 0, so it races with no other command: with one
/// work-item `x` stays odd. A compiler cannot know that, and so must keep the loop if that path has
/// an effect. With no buffer to write, the effect of a kernel that `must_spin` is to print.
fn define(signature: &[Parameter], suffix: &str, must_spin: bool) -> String {
    let image = signature.iter().position(|&parameter| parameter == Parameter::Image);
    let spell = |(n, parameter): (usize, &Parameter)| {
        let (ty, usage) = match (parameter, image) {
            (Parameter::Buffer, _) => ("__global uint *", format!("a{n}[0] = x;")),
            (Parameter::Image, _) => {
                ("__read_only image2d_t ", format!("x += get_image_width(a{n});"))
            }
            (Parameter::BufferImage, _) => {
                ("__read_only image1d_buffer_t ", format!("x += read_imagef(a{n}, 0).x;"))
            }
            (Parameter::Sampler, Some(image)) => {
                ("sampler_t ", format!("x += read_imagef(a{image}, a{n}, (int2)(0, 0)).x;"))
            }
            (Parameter::Sampler, None) => ("sampler_t ", String::new()),
        };
        (format!("{ty}a{n}"), usage)
    };
    let (parameters, mut usages): (Vec<_>, String) =
        signature.iter().enumerate().map(spell).unzip();
    if must_spin && !signature.contains(&Parameter::Buffer) {
        usages += "\n#if __OPENCL_C_VERSION__ >= 120\nprintf(\"%u\", x);\n#endif\n";
    }
    let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    let spin =
        must_spin.then_some("for (uint i = get_global_offset(0); i > 0; i--) x = x * x + 2 * i;\n");
    format!(
        "__kernel void {}({parameters}) {{
            uint x = get_global_size(0);
            {}if (x == 0) {{ {usages} }}
        }}\n",
        name(signature, suffix),
        spin.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_IMAGES: &str = "opencl 2.1
        ctx = clCreateContext()
        buf = clCreateBuffer(ctx)
        plain = clCreateImage(ctx)
        view = clCreateImage(ctx, buffer: buf)
        program = clCreateProgramWithSource(ctx)
        kernel = clCreateKernel(program, parameters: [image, image])
        twin = clCloneKernel(kernel)
        clSetKernelArg(twin, 1, view)\n";

    fn source(more: &str) -> Result<String, &'static str> {
        let scenario = tenure_scenario::parse(&format!("{TWO_IMAGES}{more}")).unwrap();
        Ok(Kernels::of(&scenario)?.source(&scenario, 4).1)
    }

    #[test]
    fn an_image_parameter_has_the_type_of_its_argument() {
        let source = source("clSetKernelArg(kernel, 0, plain)").unwrap();
        assert!(source.contains("image2d_t a0, __read_only image1d_buffer_t a1"), "{source}");
    }

    #[test]
    fn one_parameter_cannot_have_two_types() {
        assert!(source("clSetKernelArg(kernel, 1, plain)").is_err());
    }
}
