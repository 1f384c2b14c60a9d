//! JSON as other programs really write it, made readable where that loses nothing.

use serde::de::DeserializeOwned;

/// The error is that of the text as it came.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|error| serde_json::from_str(&fixed(json)).map_err(|_| error))
}

/// Without a BOM, with U+FFFD for whatever is no character, and with null for whatever is no number.
///
/// JavaScript and Python write half of a surrogate pair when a string was cut between the two, and Python writes `NaN`.
pub fn fixed(json: &[u8]) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let json = String::from_utf8_lossy(json);
    let (mut fixed, mut rest) = (String::with_capacity(json.len()), json.trim_start_matches('\u{feff}'));
    let mut in_string = false;
    while let Some(at) = if in_string { rest.find(['"', '\\']) } else { rest.find(['"', 'N', 'I', '-']) } {
        fixed += &rest[..at];
        rest = &rest[at..];
        in_string ^= rest.starts_with('"');
        let no_number = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word));
        let (length, text) = match (no_number, unit(rest), rest.get(6..).and_then(unit)) {
            (Some(word), ..) => (word.len(), "null"),
            (_, Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, &rest[..12]),
            (_, Some(0xD800..=0xDFFF), _) => (6, "\u{fffd}"),
            _ if rest.starts_with(r"\\") || rest.starts_with(r#"\""#) => (2, &rest[..2]),
            _ => (1, &rest[..1]),
        };
        fixed += text;
        rest = &rest[length..];
    }
    fixed + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn what_is_no_number_is_null_outside_strings() {
        let read: serde_json::Value = parse(br#"[NaN, -Infinity, Infinity, -1, "\"NaN\\", NaN]"#).unwrap();
        assert_eq!(read, serde_json::json!([null, null, null, -1, "\"NaN\\", null]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_utf16_string_is_read_as_a_lossy_decoder_would(
            units in prop::collection::vec(prop::sample::select(vec![0x22, 0x5C, 0x75, 0x64, 0x38, 0xE9, 0xD83D, 0xDE00u16]), 0..12)
        ) {
            let escape = |unit: &u16| match char::from_u32((*unit).into()) {
                Some('\\') => r"\\".into(),
                Some('"') => r#"\""#.into(),
                Some(plain) => plain.to_string(),
                None => format!("\\u{unit:04x}"),
            };
            let json = format!("\"{}\"", units.iter().map(escape).collect::<String>());
            let read: String = parse(json.as_bytes())?;
            prop_assert_eq!(read, String::from_utf16_lossy(&units));
        }
    }
}
