//! Concrete runs. Only they refute.

use super::run::{self, Difference, Input, Progress, Subject};
use super::source::{Object, Stop};

/// How many steps of the IR one run may take.
const LONGEST_RUN: u64 = 400_000;
/// How many of a refutation's inputs are shown.
const MOST_INPUTS: usize = 40;

pub struct Refutation {
    pub difference: Difference,
    pub inputs: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Tester {
    /// The steps that all runs have taken, and the calls and returns that they have compared.
    pub steps: u64,
    pub comparisons: u64,
    /// How often the place of an object has been learnt, which voids what was found before.
    pub placings: u32,
    pub unsupported: Option<String>,
}

struct Ending {
    stop: Option<Stop>,
    input: Input,
    difference: Option<Difference>,
    log: Vec<(String, String)>,
}

impl Tester {
    /// Fails if the code differs from the IR on an input, wherever the objects lie whose places are not known.
    pub fn test(&mut self, subject: &Subject, input: Input, most_steps: u64) -> Result<(), Box<Refutation>> {
        let most_steps = most_steps.min(LONGEST_RUN);
        // Objects of varying size lie elsewhere in each run.
        subject.places.borrow_mut().retain(|object, _| !matches!(object, Object::Local(_, 1..)));
        let mut ending = self.run(subject, input, 0, most_steps, false);
        while let Some(Stop::Place(object, address)) = ending.stop {
            subject.places.borrow_mut().insert(object, address);
            self.placings += u32::from(!matches!(object, Object::Local(_, 1..)));
            ending = self.run(subject, ending.input, 0, most_steps, false);
        }
        match (ending.stop, ending.difference) {
            (Some(Stop::Unsupported(reason)), _) => _ = self.unsupported.get_or_insert(reason),
            (Some(Stop::Differs), Some(_)) => {
                let [replay, moved] =
                    [0, 0x1d5].map(|shift| self.run(subject, ending.input.clone(), shift, most_steps, true));
                let is_alike = |one: &Difference| {
                    moved.difference.as_ref().is_some_and(|other| {
                        (&one.what, &one.expected, &one.found) == (&other.what, &other.expected, &other.found)
                    })
                };
                if let Some(difference) = replay.difference.filter(is_alike) {
                    return Err(Box::new(Refutation {
                        difference,
                        inputs: replay.log.into_iter().take(MOST_INPUTS).collect(),
                    }));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn run(&mut self, subject: &Subject, input: Input, shift: u64, most_steps: u64, logs: bool) -> Ending {
        subject.with_context(Some(input), shift, |cx| {
            *cx.log.borrow_mut() = logs.then(Vec::new);
            let mut run = || {
                let mut state = run::enter(cx)?;
                while state.pending.is_some() || cx.steps.get() < most_steps {
                    let progress = run::advance(cx, subject.function, &mut state)?;
                    self.comparisons += u64::from(matches!(progress, Progress::Called | Progress::Finished));
                    if progress == Progress::Finished {
                        break;
                    }
                }
                Ok(())
            };
            let stop = run().err();
            self.steps += cx.steps.get() + 50;
            let input = cx.input.as_ref().expect("the run is concrete").replace(subject.input(0));
            Ending {
                stop,
                input,
                difference: cx.difference.take().filter(|_| cx.doubt.get().is_none()),
                log: cx.log.take().unwrap_or_default(),
            }
        })
    }
}
