//! Names that tell two releases of one driver apart, and that match across runs all the same.

use tenure_drivers::Probed;

/// A driver's name in a result, and the version that it reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

/// The first dotted number in a driver's version: `3.1` of `3.1+debian`.
fn number(version: &str) -> &str {
    let words = version.split(|c: char| !c.is_ascii_digit() && c != '.');
    let mut numbers = words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty());
    numbers.clone().find(|word| word.contains('.')).or(numbers.next()).unwrap_or_default()
}

/// What a release may be called, the shortest first: `22.3` and `22.3.6`.
fn releases(version: &str) -> impl Iterator<Item = &str> {
    let whole = number(version);
    let shorter = whole.match_indices('.').skip(1).map(|(end, _)| &whole[..end]);
    shorter.chain([whole]).filter(|release| !release.is_empty())
}

/// Whether `name` is the driver's with its release added, such as `pocl-7.1`.
pub fn is_named(on: &Probed, name: &str) -> bool {
    let release = name.strip_prefix(&on.driver.family).and_then(|rest| rest.strip_prefix('-'));
    releases(&on.capabilities.driver_version).any(|own| Some(own) == release)
}

/// Adds its release to the name of each driver that has namesakes, if that sets it apart.
pub fn tell_apart(drivers: Vec<&mut Probed>) {
    let all = Vec::from_iter(drivers.iter().map(|on| Probed::clone(on)));
    for (index, on) in drivers.into_iter().enumerate() {
        let others = || all.iter().take(index).chain(&all[index + 1..]);
        if others().all(|other| other.driver.family != on.driver.family) {
            continue;
        }
        let is_taken =
            |name: &str| others().any(|other| other.driver.name == name || is_named(other, name));
        let name = releases(&on.capabilities.driver_version)
            .map(|release| format!("{}-{release}", on.driver.family))
            .find(|name| !is_taken(name));
        if let Some(name) = name {
            if on.driver.selector == on.driver.name {
                on.driver.selector.clone_from(&name);
            }
            on.driver.name = name;
        }
    }
}

impl<'a> Identity<'a> {
    /// Its name without the release that [`tell_apart`] may have added.
    pub fn family(self) -> &'a str {
        let without = |release| self.name.strip_suffix(release)?.strip_suffix('-');
        releases(self.version).find_map(without).unwrap_or(self.name)
    }

    /// Whether it is of `other`'s family, under the number that namesakes get.
    fn is_numbered_like(self, other: Identity) -> bool {
        (self.name.rsplit_once('-'))
            .is_some_and(|(stem, number)| stem == other.family() && number.parse::<u8>().is_ok())
    }

    /// How likely it is to be `old`, if it may be at all.
    fn closeness(self, old: Identity) -> Option<(bool, bool, usize)> {
        let [own, its] = [self.version, old.version].map(|version| number(version).split('.'));
        let shared = own.zip(its).take_while(|(own, its)| own == its).count();
        let is_akin = old.name == self.name
            || old.family() == self.family()
            || (old.is_numbered_like(self) || self.is_numbered_like(old)) && shared > 0;
        is_akin.then_some((old.version == self.version, old.name == self.name, shared))
    }

    /// The name under which saved results have this driver. It may have had other namesakes
    /// then, or been another release. A saved driver that is nearer to one of `others` is that one's.
    pub fn name_among(
        self,
        saved: impl Iterator<Item = Identity<'a>>,
        others: &[Identity],
    ) -> Option<&'a str> {
        let is_free = |&old: &Identity| {
            let own = self.closeness(old);
            own.is_some() && others.iter().all(|other| other.closeness(old) <= own)
        };
        saved.filter(is_free).max_by_key(|&old| self.closeness(old)).map(|old| old.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(text: &str) -> Identity<'_> {
        let (name, version) = text.split_once(' ').unwrap();
        Identity { name, version }
    }

    #[test]
    fn a_release_is_the_number_in_a_version() {
        let of = |version| Vec::from_iter(releases(version));
        assert_eq!(of("3.1+debian"), ["3.1"]);
        assert_eq!(of("Acme2 21.10"), ["21.10"]);
        assert_eq!(of("26.2.6-1"), ["26.2", "26.2.6"]);
        assert_eq!(of("r32"), ["32"]);
        assert!(of("unknown.").is_empty());
    }

    #[test]
    fn saved_results_are_found_under_any_name_that_a_driver_had() {
        for (now, saved, found) in [
            ("pocl-3.1 3.1", "pocl 7.1,pocl-2 3.1", Some("pocl-2")),
            ("pocl-7.1 7.1", "pocl 7.1,pocl-2 3.1", Some("pocl")),
            ("pocl-3.2 3.2", "pocl 7.1,pocl-2 3.1", Some("pocl-2")),
            ("pocl 3.1", "pocl 7.1,pocl-2 3.1", Some("pocl-2")),
            ("pocl-2 3.1", "pocl-7.1 7.1,pocl-3.1 3.1", Some("pocl-3.1")),
            ("pocl 7.2", "pocl-7.1 7.1,pocl-3.1 3.1", Some("pocl-7.1")),
            ("pocl 8.0", "pocl 7.1", Some("pocl")),
            ("pocl-2 7.1", "pocl-2 7.1,pocl 7.1", Some("pocl-2")),
            ("acme-2 2.0", "acme 1.0,pocl 2.0", None),
        ] {
            assert_eq!(
                identity(now).name_among(saved.split(',').map(identity), &[]),
                found,
                "{now}"
            );
        }
        let both = ["pocl-3.1 3.1", "pocl-7.1 7.1"].map(identity);
        let names = both.map(|now| now.name_among([identity("pocl 3.1")].into_iter(), &both));
        assert_eq!(names, [Some("pocl"), None]);
    }
}
