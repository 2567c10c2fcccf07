//! The nodes of a report as text.

use crate::select::{NodeKind, NodeReport, OperandReport, Report};

impl<'r> Report<'r> {
    pub fn chosen(&self, class: usize) -> Option<&NodeReport<'r>> {
        self.classes[class].chosen_node()
    }

    /// The class whose register holds this one.
    pub fn register_of(&self, class: usize) -> usize {
        let same = |&class: &usize| self.chosen(class).filter(|node| node.kind == NodeKind::Free)?.classes().next();
        std::iter::successors(Some(class), same).last().unwrap_or(class)
    }

    /// A node with its operands; `as_code` names the registers that they are in.
    pub fn text(&self, node: &NodeReport, as_code: bool) -> String {
        let operand = |operand: &OperandReport| match *operand {
            OperandReport::Text(ref text) => text.clone(),
            OperandReport::Class(class) if as_code => match self.chosen(self.register_of(class)) {
                Some(given) if given.kind == NodeKind::Given || given.bytes == 0 && given.operands.is_empty() => {
                    given.name.clone()
                }
                _ => format!("c{}", self.register_of(class)),
            },
            OperandReport::Class(class) => format!("c{class}"),
        };
        format!("{} {}", node.name, node.operands.iter().map(operand).collect::<Vec<_>>().join(", ")).trim_end().into()
    }

    /// An alternative to the instruction of `class`. A free node is shown as the cheapest instruction behind it.
    pub fn rival_text(&self, rival: &NodeReport, class: usize) -> Option<String> {
        if rival.kind != NodeKind::Free {
            return Some(self.text(rival, true));
        }
        let behind = rival.classes().next().filter(|&behind| self.register_of(behind) != class)?;
        let nodes = self.classes[behind].nodes.iter().filter(|node| node.kind == NodeKind::Instruction);
        let cheapest =
            nodes.min_by(|one, other| one.cost.partial_cmp(&other.cost).unwrap_or(std::cmp::Ordering::Equal));
        Some(cheapest.map_or(format!("c{behind}"), |node| self.text(node, true)))
    }
}
