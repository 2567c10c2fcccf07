//! Text that need not be UTF-8, such as names and assembly from a Latin-1 source.
//!
//! As with Python's `surrogateescape`, each stray byte becomes a private-use character, and is written out as it came.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The character for a byte is this plus the byte.
const ESCAPES: u32 = 0x10_ff00;

fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPES)?).ok()
}

pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && text.is_ascii()
    {
        return text.into();
    }
    let escape = |&byte: &u8| char::from_u32(ESCAPES + u32::from(byte));
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text.into()
}

pub fn encode(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return text.into();
    }
    let bytes =
        |character: char| escaped_byte(character).map_or_else(|| character.to_string().into(), |byte| vec![byte]);
    text.chars().flat_map(bytes).collect()
}

/// For a table of NUL-terminated strings, which cannot hold a NUL.
pub fn encode_name(text: &str) -> Vec<u8> {
    encode(&text.replace('\0', ""))
}

pub fn from_os(text: impl AsRef<OsStr>) -> String {
    decode(text.as_ref().as_bytes()).into_owned()
}

pub fn to_os(text: &str) -> OsString {
    OsString::from_vec(encode(text))
}

#[test]
fn any_bytes_come_back() {
    let comes_back = |bytes: Vec<u8>| encode(&decode(&bytes)) == bytes;
    quickcheck::QuickCheck::new().rng(quickcheck::Gen::from_size_and_seed(40, 1)).quickcheck(comes_back as fn(_) -> _);
    assert!(comes_back("é\u{10ffe9}".into()));
}
