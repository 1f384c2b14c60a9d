use nibiru_host::file::{Encoding, decode, is_binary};
use proptest::prelude::*;

const TEXT: &str = "# 設定の表を読む。このファイルは毎日自動で更新されます。\r\ncount = 1\r\n";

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
fn a_stray_nul_leaves_utf8_as_utf8() {
    let text = format!("{}\0\n\0", "a rule for 設定\n".repeat(30));
    assert_eq!(decode(text.as_bytes()), text);
}

#[test]
fn zero_bytes_without_a_utf16_mark_mean_binary() {
    assert!(is_binary(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"));
    assert!(is_binary(b"hello\0world!"));
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn ascii_beside_damage_in_a_multi_byte_encoding_is_found_in_the_bytes(
        charset in prop::sample::select(vec![encoding_rs::SHIFT_JIS, encoding_rs::EUC_JP, encoding_rs::GBK]),
        rest in prop::collection::vec(prop_oneof![0x80..=0xff_u8, Just(b'#'), Just(b'7')], 0..24),
    ) {
        let sound = charset.encode("設定の表を読む。这是一个设置表。".repeat(8).as_str()).0.to_vec();
        let (encoding, bytes) = (Encoding::detect(&sound), [&sound[..], &rest].concat());
        let text = encoding.decode(&bytes);
        let offsets = text.match_indices('#').map(|(offset, _)| offset);
        let places: Vec<_> = (0..bytes.len()).filter(|&place| bytes[place] == b'#').collect();
        prop_assert_eq!(encoding.locate(&bytes, offsets), places);
    }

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
