//! Which of the driver's rules scenarios have exercised, alone and in pairs.

use tenure_model::{Party, Rule, RuleSet};

/// A scenario exercises the rules that have a say in a run of it in the model.
#[derive(Clone, Debug)]
pub struct Coverage {
    /// By pair, how many scenarios have exercised both. A rule alone is a pair with itself.
    counts: Vec<u32>,
}

impl Default for Coverage {
    fn default() -> Coverage {
        Coverage { counts: vec![0; Rule::ALL.len().pow(2)] }
    }
}

impl Coverage {
    /// How many scenarios have exercised the rule.
    pub fn of(&self, rule: Rule) -> u32 {
        self.counts[pair(rule, rule)]
    }

    /// How many pairs of different rules some one scenario has exercised.
    pub fn pairs(&self) -> usize {
        let singles = Rule::ALL.iter().filter(|&&rule| self.of(rule) > 0).count();
        self.counts.iter().filter(|&&count| count > 0).count() - singles
    }

    pub(crate) fn add(&mut self, rules: RuleSet) {
        pairs(rules).for_each(|pair| self.counts[pair] = self.counts[pair].saturating_add(1));
    }

    /// How often the rarest pair among these rules has been exercised.
    pub(crate) fn rarity(&self, rules: RuleSet) -> u32 {
        pairs(rules).map(|pair| self.counts[pair]).min().unwrap_or(u32::MAX)
    }
}

fn pair(one: Rule, other: Rule) -> usize {
    one as usize * Rule::ALL.len() + other as usize
}

fn pairs(rules: RuleSet) -> impl Iterator<Item = usize> {
    let rules: Vec<Rule> = rules.iter().filter(|rule| rule.party() == Party::Driver).collect();
    let places = (0..rules.len()).flat_map(|last| (0..=last).map(move |first| (first, last)));
    places.map(move |(first, last)| pair(rules[first], rules[last]))
}
