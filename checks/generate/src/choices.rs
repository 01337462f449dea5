//! Choices, drawn from the input. Once it has run out, each is the first or plainest on offer.

use arbitrary::Unstructured;

pub(crate) struct Choices<'a, 'bytes>(pub &'a mut Unstructured<'bytes>);

impl Choices<'_, '_> {
    pub fn is_spent(&self) -> bool {
        self.0.is_empty()
    }

    pub fn up_to(&mut self, most: usize) -> usize {
        self.0.int_in_range(0..=most).unwrap_or(0)
    }

    pub fn one_in(&mut self, cases: usize) -> bool {
        self.up_to(cases - 1) == cases - 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        self.0.choose(options).ok().copied()
    }

    pub fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        for place in 0..items.len() {
            let other = place + self.up_to(items.len() - 1 - place);
            items.swap(place, other);
        }
        items
    }

    /// Factors for the weights of so many choices. Half the time they switch some off and favour
    /// others, since a fault that needs much of one thing is rare in an even mix.
    pub fn emphasis(&mut self, options: usize) -> Vec<usize> {
        let factors: &[usize] = if self.one_in(2) { &[1, 0, 0, 5] } else { &[1] };
        (0..options).map(|_| self.pick(factors).unwrap_or(1)).collect()
    }

    /// A few bytes, some of which a scenario has to escape.
    pub fn bytes(&mut self) -> Vec<u8> {
        (0..=self.up_to(3)).filter_map(|_| self.pick(b"abc\0\xff\"\\#")).collect()
    }

    pub fn weighted<T: Copy>(&mut self, options: &[(usize, T)]) -> Option<T> {
        let total: usize = options.iter().map(|choice| choice.0).sum();
        let mut ticket = self.up_to(total.checked_sub(1)?);
        for &(weight, choice) in options {
            match ticket.checked_sub(weight) {
                Some(rest) => ticket = rest,
                None => return Some(choice),
            }
        }
        None
    }
}
