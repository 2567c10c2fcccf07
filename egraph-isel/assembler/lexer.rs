//! The names, numbers, strings and comments of assembly text.

/// A name or a number at the start of `text`, and what follows it.
pub fn name(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

/// Numbers with signs between and before them, as in `+ -8` or `16 + 4`.
pub fn sum(mut text: &str) -> Option<(i64, &str)> {
    let mut total = None;
    loop {
        let digits = text.trim_start_matches(|c: char| c.is_whitespace() || "+-".contains(c));
        let signs = &text[..text.len() - digits.len()];
        let is_joined = total.is_none() || signs.contains(['+', '-']);
        let term = if is_joined { name(digits) } else { None }.and_then(|(word, rest)| {
            let word = word.trim_end_matches(['U', 'L', 'u', 'l']);
            let (radix, word) = match word.as_bytes() {
                [b'0', b'x' | b'X', ..] => (16, &word[2..]),
                [b'0', b'b', _, ..] => (2, &word[2..]),
                [b'0', _, ..] => (8, word),
                _ => (10, word),
            };
            Some((u64::from_str_radix(word, radix).ok()? as i64, rest))
        });
        let Some((value, rest)) = term else { return total.map(|total| (total, text)) };
        let value = if signs.matches('-').count() % 2 == 1 { value.wrapping_neg() } else { value };
        (total, text) = (Some(value.wrapping_add(total.unwrap_or(0))), rest);
    }
}

pub fn without_comments(mut text: &str, comment: &str) -> String {
    let mut kept = String::new();
    while let Some(start) = text.find(['/', '#', '"']) {
        let (before, rest) = text.split_at(start);
        kept += before;
        text = if let Some(inside) = rest.strip_prefix("/*") {
            inside.split_once("*/").map_or("", |split| split.1)
        } else if rest.starts_with("//") || rest.starts_with(comment) {
            &rest[rest.find('\n').unwrap_or(rest.len())..]
        } else {
            let length = if rest.starts_with('"') { quoted_length(rest) } else { 1 };
            kept += &rest[..length];
            &rest[length..]
        };
    }
    kept + text
}

/// The bytes of the string that starts `text`, with its quotes.
pub fn quoted_length(text: &str) -> usize {
    let mut is_escaped = true;
    let closes = |c: char| {
        !std::mem::replace(&mut is_escaped, false) && (c == '"' || std::mem::replace(&mut is_escaped, c == '\\'))
    };
    text.find(closes).map_or(text.len(), |end| end + 1)
}
