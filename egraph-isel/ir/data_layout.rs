//! Reads a module's `target datalayout`, by which its front end has computed sizes and offsets.

use super::{DataModel, Type, Types};
use crate::diagnostic::{Fault, Result};

/// One entry, such as `p3:32:32`: its letter, the number after that, and the next.
struct Entry<'t> {
    text: &'t str,
    letter: char,
    number: u32,
    value: u32,
}

fn entry(text: &str) -> Option<Entry<'_>> {
    let letter = text.chars().next()?;
    let mut fields = text[letter.len_utf8()..].split(':').map(|field| field.parse().unwrap_or(0));
    Some(Entry { text, letter, number: fields.next()?, value: fields.next().unwrap_or(0) })
}

impl DataModel {
    /// The target's model with what the layout may choose: the alignment of wide integers, and short pointers.
    pub fn with_layout(mut self, layout: &str, types: &Types) -> Result<Self> {
        let entries: Vec<Entry<'_>> = layout.split('-').filter_map(entry).collect();
        let wide = entries.iter().filter(|entry| entry.letter == 'i' && entry.number >= 64 && entry.value >= 8);
        if let Some(widest) = wide.max_by_key(|entry| entry.number) {
            self.max_int_align = u64::from(widest.value / 8).next_power_of_two();
        }
        for &Entry { text, letter, number, value } in &entries {
            let natural = u64::from(number.max(8)).next_power_of_two();
            let agrees = match letter {
                'e' | 'E' => self.big_endian == (letter == 'E'),
                'p' if value == 32 && self.shortenable_spaces.unbounded_shr(number) & 1 != 0 => {
                    self.short_spaces |= 1 << number;
                    true
                }
                'p' => value == self.pointer_bits || types.ids().all(|ty| types[ty] != Type::Pointer(number)),
                'i' => u64::from(value) == natural.min(8 * self.max_int_align),
                'f' | 'v' => u64::from(value) == natural,
                'a' => value <= 8,
                // The spaces of code, variables and the stack, which are 0 on all targets.
                'P' | 'G' | 'A' => number == 0,
                // Mangling, native widths, and the alignment of the stack and of code change no size or offset.
                'm' | 'n' | 'S' | 'F' => true,
                _ => false,
            };
            if !agrees {
                return Err(Fault::nowhere(format!("the data layout has `{text}`, which this target does not")));
            }
        }
        Ok(self)
    }
}
