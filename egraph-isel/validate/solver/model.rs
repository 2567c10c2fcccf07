//! Turns the solver's values for some nodes into inputs, and finds what every node truly is under those.

use crate::support::Map;
use crate::symbolic::{Kind, Node, NodeId, Term, Terms};
use crate::validate::run::{Context, Input};

pub struct Model {
    pub input: Input,
    values: Map<NodeId, u128>,
    /// What the solver has overlooked, as conditions that always hold, and the nodes whose definitions it needs.
    pub lemmas: Vec<Term>,
    pub undefined: Vec<NodeId>,
}

/// The solver's value for each node that it has not been told the meaning of.
pub type Guesses = Map<NodeId, u128>;

impl Model {
    /// `cone` has operands before their users.
    pub fn new(cx: &Context, cone: &[NodeId], guesses: &Guesses, seed: u64) -> Self {
        let mut model =
            Self { input: cx.subject.input(seed), values: Map::default(), lemmas: Vec::new(), undefined: Vec::new() };
        // Stores mostly do not reach a later read, whose value is then that of the memory below them.
        let mut wishes = Guesses::default();
        for (&id, node) in cone.iter().filter(|id| guesses.contains_key(id)).map(|id| (id, cx.terms.node(*id))) {
            if node.kind == Kind::Forwarded {
                let below = |&term: &Term| cx.terms.operands(term, Kind::Select).map(|own| own[2]);
                let bottom = std::iter::successors(Some(node.args[0]), below).last().and_then(|own| own.node);
                wishes.extend(bottom.map(|bottom| (bottom, guesses[&id])));
            }
        }
        let mut first_with: Map<(Kind, u32, Vec<u128>), NodeId> = Map::default();
        for &id in cone {
            let (node, guess) = (cx.terms.node(id), guesses.get(&id).copied());
            let value = model.compute(cx, &node, guess.or(wishes.get(&id).copied()));
            model.values.insert(id, value);
            let is_function = matches!(node.kind, Kind::Byte(_) | Kind::Float(_) | Kind::Function(_))
                || super::script::is_withheld(&node) && node.args.len() == 2;
            let operands = Vec::from_iter(node.args.iter().filter(|_| is_function).map(|&arg| model.value(arg)));
            let like = is_function.then(|| *first_with.entry((node.kind, node.bits, operands.clone())).or_insert(id));
            let own = Term { node: Some(id), offset: 0, bits: node.bits };
            let like = like.filter(|&like| like != id && guesses.get(&like) != guess.as_ref());
            match like {
                _ if guess.is_none() => {}
                // Equal operands give equal results.
                Some(like) if guess != Some(value) || guesses.contains_key(&like) => {
                    let other = Term { node: Some(like), ..own };
                    model.lemmas.push(implication(
                        cx.terms,
                        node.args.iter().copied().zip(cx.terms.node(like).args.iter().copied()),
                        own,
                        other,
                    ));
                }
                _ if guess == Some(value) => {}
                _ if super::script::definition(&node).is_some() => model.undefined.push(id),
                _ => model.lemmas.push(implication(
                    cx.terms,
                    node.args.iter().zip(operands).map(|(&arg, value)| (arg, arg.like(value))),
                    own,
                    own.like(value),
                )),
            }
        }
        model
    }

    fn compute(&mut self, cx: &Context, node: &Node, wish: Option<u128>) -> u128 {
        match node.kind {
            Kind::Variable(key) => {
                let (name, bits, hint) = cx.names.borrow()[key as usize];
                self.input.values.extend(wish.map(|value| (name, value)));
                self.input.value(name, bits, hint)
            }
            Kind::Byte(calls) => {
                let (address, word) = (self.value(node.args[0]) as u64, u64::from(cx.program.pointer_bits() / 8));
                let calls = if cx.program.is_read_only(address) { 0 } else { calls };
                // Any word that nothing is asked of is a good pointer.
                let place = if cx.big_endian() { word - 1 - address % word } else { address % word };
                let usual = wish.unwrap_or((self.input.pointer((calls, address / word)) >> (8 * place)).into()) as u8;
                cx.program
                    .constant_byte(address)
                    .unwrap_or_else(|| *self.input.memory.entry((calls, address)).or_insert(usual))
                    .into()
            }
            _ => cx.terms.combine(node, |id| Some(self.values[&id])).expect("only inputs have no value"),
        }
    }

    pub fn value(&self, term: Term) -> u128 {
        term.like(term.node.map_or(0, |id| self.values[&id])).plus(term.offset).offset
    }
}

fn implication(terms: &Terms, operands: impl Iterator<Item = (Term, Term)>, one: Term, other: Term) -> Term {
    let is_equal = |(a, b): (Term, Term)| if a.bits == b.bits { terms.eq(a, b) } else { Term::truth(false) };
    operands.map(is_equal).fold(terms.eq(one, other), |holds, equal| terms.or(holds, equal.negated()))
}
