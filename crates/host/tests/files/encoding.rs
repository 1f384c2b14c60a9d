use nibiru_host::file::{Encoding, decode, is_binary};
use proptest::prelude::*;

const TEXT: &str = "# 設定の表を読む\r\ncount = 1\r\n";

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn every_common_encoding_reads_as_the_same_text_and_writes_back_exactly() {
    let marked = format!("\u{feff}{TEXT}");
    let files = [
        TEXT.as_bytes().to_vec(),
        marked.as_bytes().to_vec(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(TEXT, u16::to_le_bytes),
        utf16(TEXT, u16::to_be_bytes),
        encoding_rs::SHIFT_JIS.encode(TEXT).0.to_vec(),
    ];
    for bytes in files {
        let encoding = Encoding::detect(&bytes);
        assert!(!is_binary(&bytes), "{encoding:?}");
        assert_eq!(decode(&bytes), TEXT, "{encoding:?}");
        assert_eq!([encoding.bom(), &encoding.encode(TEXT).unwrap()].concat(), bytes);
    }
}

#[test]
fn latin1_is_read_and_names_the_character_that_it_lacks() {
    let bytes = b"the caf\xe9 sells a cr\xe8me br\xfbl\xe9e";
    assert_eq!(decode(bytes), "the café sells a crème brûlée");
    assert_eq!(Encoding::detect(bytes).encode("é設"), Err('設'));
}

#[test]
fn a_few_legacy_bytes_are_taken_for_latin1_unless_they_spell_kana() {
    for (bytes, text) in
        [(&b"5 \xb5m"[..], "5 µm"), (b"price \xa3 5", "price £ 5"), (b"\x83e\x83X\x83g", "テスト")]
    {
        assert_eq!(Encoding::detect(bytes).decode(bytes), text);
    }
}

#[test]
fn a_stray_byte_leaves_utf8_as_utf8() {
    assert_eq!(decode(&["naïve 設定 ".as_bytes(), b"\xff"].concat()), "naïve 設定 \u{fffd}");
}

#[test]
fn zero_bytes_outside_utf16_mean_binary() {
    assert!(is_binary(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"));
    assert!(is_binary(b"hello\0world!"));
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn any_place_in_the_text_is_found_in_the_bytes(
        start in prop::sample::select(vec![&b""[..], b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"\x90\xdd\x92\xe8\x82\xcc"]),
        rest in prop::collection::vec(prop_oneof![any::<u8>(), 0x20..0x7f_u8], 0..24),
    ) {
        let bytes = [start, &rest].concat();
        let encoding = Encoding::detect(&bytes);
        let text = encoding.decode(&bytes);
        let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
        for (offset, place) in offsets.iter().zip(encoding.locate(&bytes, offsets.clone())) {
            prop_assert_eq!(encoding.decode(&bytes[..place]), &text[..*offset]);
        }
    }
}
