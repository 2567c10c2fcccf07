//! Keeps selection from using what the compiler knows of a number and Linux 6.1's verifier does not.
//!
//! Both passes put a value behind a pin, which no rule sees through. So they hold whatever the rules are.

use crate::ops::{Facts, Op, Shape, Ty};
use crate::scalar::{Effect, Function, Statement, Value};
use crate::support::{BlockId, Dominators, Map};
use crate::target::Subtarget;

/// The verifier forgets all about the result of such an operation, even that its upper half is zero.
fn is_untracked(function: &Function, value: Value) -> bool {
    let definition = &function.values[value];
    let is_constant = |index: usize| function.constant(definition.args[index]).is_some();
    match definition.op {
        _ if definition.ty.is_pair() => false,
        Op::LowPart | Op::HighPart | Op::SShlSat | Op::UShlSat => true,
        Op::Or | Op::OrDisjoint | Op::Xor | Op::Mul => !is_constant(0) && !is_constant(1),
        Op::Shl | Op::LShr | Op::AShr => !is_constant(1),
        Op::UDiv | Op::URem | Op::SDiv | Op::SRem => {
            !function.constant(definition.args[1]).is_some_and(u64::is_power_of_two)
        }
        _ => false,
    }
}

/// A stack pointer cannot be subtracted from, so the sum of one and a negation must stay a sum.
fn negation_beside_stack(function: &Function, value: Value) -> Option<Value> {
    let (Op::Add, &[base, step]) = (function.values[value].op, &function.values[value].args[..]) else { return None };
    let is_negation =
        function.values[step].op == Op::Sub && function.constant(function.values[step].args[0]) == Some(0);
    (is_negation && function.object(function.displaced(base).0).is_some()).then_some(step)
}

/// Hides each untracked result whose bounds may matter, so that the masks and extensions after it stay in the code.
pub fn hide_untracked(function: &mut Function) {
    let mut sources: Map<Value, Vec<Value>> = Map::default();
    // Bounds matter in addresses, arguments and results.
    let mut pending = Vec::new();
    let address = |value: Value| {
        let definition = &function.values[value];
        matches!(definition.op.shape(), Shape::Load | Shape::Store | Shape::Update(_)).then(|| definition.args[0])
    };
    let needs = |effect: &Effect| {
        Vec::from_iter(effect.inputs.iter().map(|input| input.0).chain(effect.action.and_then(address)))
    };
    for block in &function.blocks {
        for statement in &block.body {
            match statement {
                &Statement::Compute(value) => pending.extend(address(value)),
                &Statement::Pin { value, result } => sources.entry(result).or_default().push(value),
                Statement::Effect(effect) => pending.extend(needs(effect)),
            }
        }
        pending.extend(block.exit.iter().flat_map(needs));
        for edge in &block.edges {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                sources.entry(param).or_default().push(arg);
            }
        }
    }
    let (mut is_seen, mut is_hidden) = (vec![false; function.values.len()], vec![false; function.values.len()]);
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_seen[value], true) {
            continue;
        }
        negation_beside_stack(function, value).into_iter().for_each(|negation| is_hidden[negation] = true);
        let definition = &function.values[value];
        match definition.op.shape() {
            _ if is_untracked(function, value) => is_hidden[value] = true,
            Shape::Int(_) | Shape::Convert => pending.extend(&definition.args),
            Shape::Select => pending.extend(&definition.args[1..]),
            _ => pending.extend(sources.get(&value).into_iter().flatten()),
        }
    }
    for id in 0..function.blocks.len() {
        for statement in std::mem::take(&mut function.blocks[id].body) {
            let statements = match statement {
                Statement::Compute(value) if is_hidden[value] => hide(function, value).into(),
                other => vec![other],
            };
            function.blocks[id].body.extend(statements);
        }
    }
}

/// Moves a value's definition to a new one, and makes it the opaque result of that.
fn hide(function: &mut Function, result: Value) -> [Statement; 2] {
    let old = function.values[result].clone();
    let value = function.add(old.op, old.ty, &old.args, old.source);
    (function.values[result].op, function.values[result].args) = (Op::Opaque, Default::default());
    function.promised.insert(result, Facts::unknown(old.ty));
    [Statement::Compute(value), Statement::Pin { value, result }]
}

/// A value too narrow for a jump is tested in an extended copy, which alone gets the bounds. From the test on, that
/// copy takes the value's place.
pub fn use_tested_copies(function: &mut Function, subtarget: &Subtarget) {
    let cfg = function.cfg();
    let (dominators, mut order) = (Dominators::new(&cfg), cfg.order.clone());
    order.sort_by_key(|&id| dominators.preorder(id));
    let (narrowest, (copies, originals)) = (subtarget.narrowest_compared, Default::default());
    let mut tested = Tested { narrowest, dominators, copies, originals };
    for id in order {
        let mut block = std::mem::take(&mut function.blocks[id]);
        for mut statement in std::mem::take(&mut block.body) {
            match &mut statement {
                &mut Statement::Compute(value) => {
                    tested.replace_operands(function, value, id);
                    widen_extreme(function, value, tested.narrowest, &mut block.body);
                }
                Statement::Pin { value, .. } => *value = tested.latest(*value, id),
                Statement::Effect(effect) => tested.replace_in(function, effect, id),
            }
            block.body.push(statement);
        }
        if let Some(exit) = &mut block.exit {
            tested.replace_in(function, exit, id);
            if let Some(branch) = exit.action.filter(|&action| function.values[action].op == Op::Branch) {
                tested.widen_test(function, branch, id, &mut block.body);
            }
        }
        block.edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = tested.latest(*arg, id));
        function.blocks[id] = block;
    }
}

/// The extension under which a jump can order the operands of this value, if it needs one.
fn needed_extension(function: &Function, value: Value, narrowest: Ty) -> Option<Op> {
    let definition = &function.values[value];
    let extension = match definition.op {
        Op::Ult | Op::Ule | Op::UMin | Op::UMax => Op::Zext,
        Op::Slt | Op::Sle | Op::SMin | Op::SMax => Op::Sext,
        _ => return None,
    };
    (function.ty(definition.args[0]) < narrowest).then_some(extension)
}

fn compute(function: &mut Function, op: Op, ty: Ty, args: &[Value], body: &mut Vec<Statement>) -> Value {
    let value = function.add(op, ty, args, function.values[args[0]].source);
    body.push(Statement::Compute(value));
    value
}

/// A minimum or a maximum must choose between the copies that it compares.
fn widen_extreme(function: &mut Function, value: Value, narrowest: Ty, body: &mut Vec<Statement>) {
    let old = function.values[value].clone();
    if let (Some(extension), Shape::Int(_)) = (needed_extension(function, value, narrowest), old.op.shape()) {
        let args = [0, 1].map(|side| compute(function, extension, Ty::I64, &[old.args[side]], body));
        let wide = compute(function, old.op, Ty::I64, &args, body);
        (function.values[value].op, function.values[value].args) = (Op::Trunc, [wide][..].into());
    }
}

struct Tested {
    /// The narrowest type that a jump compares.
    narrowest: Ty,
    dominators: Dominators,
    /// For each value, a stack of its copies, each with the block at whose end it was tested.
    copies: Map<Value, Vec<(BlockId, Value)>>,
    /// The value that each copy stands for.
    originals: Map<Value, Value>,
}

impl Tested {
    /// Blocks come in preorder, so a copy that does not dominate this one will dominate no later one.
    fn latest(&mut self, value: Value, block: BlockId) -> Value {
        let Some(copies) = self.copies.get_mut(self.originals.get(&value).unwrap_or(&value)) else { return value };
        while copies.pop_if(|copy| !self.dominators.dominates(copy.0, block)).is_some() {}
        copies.last().map_or(value, |copy| copy.1)
    }

    fn replace_operands(&mut self, function: &mut Function, user: Value, block: BlockId) {
        function.values[user].args.iter_mut().for_each(|arg| *arg = self.latest(*arg, block));
    }

    fn replace_in(&mut self, function: &mut Function, effect: &mut Effect, block: BlockId) {
        effect.action.into_iter().for_each(|action| self.replace_operands(function, action, block));
        effect.inputs.iter_mut().for_each(|input| input.0 = self.latest(input.0, block));
    }

    fn widen_test(&mut self, function: &mut Function, branch: Value, block: BlockId, body: &mut Vec<Statement>) {
        let condition = function.values[branch].args[0];
        let (Some(extension), Shape::IntCompare) =
            (needed_extension(function, condition, self.narrowest), function.values[condition].op.shape())
        else {
            return;
        };
        let old = function.values[condition].clone();
        let sides = [0, 1].map(|side| {
            let narrow = self.latest(old.args[side], block);
            let value = compute(function, extension, Ty::I64, &[narrow], body);
            if function.constant(narrow).is_some() {
                return value;
            }
            let result = function.add(Op::Opaque, Ty::I64, &[], old.source);
            body.push(Statement::Pin { value, result });
            let copy = compute(function, Op::Trunc, function.ty(narrow), &[result], body);
            let original = *self.originals.get(&narrow).unwrap_or(&narrow);
            self.originals.insert(copy, original);
            self.copies.entry(original).or_default().push((block, copy));
            result
        });
        function.values[branch].args[0] = compute(function, old.op, Ty::I1, &sides, body);
    }
}
