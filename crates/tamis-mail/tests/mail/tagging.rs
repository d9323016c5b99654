fn tagged(message: &str) -> String {
    let mut output = Vec::new();
    tamis_mail::tag(message.as_bytes(), "clean", &mut output).unwrap();
    String::from_utf8(output).unwrap()
}

#[test]
fn the_header_comes_first_and_every_other_byte_is_kept() {
    for (message, expected) in [
        ("To: c\r\n\r\ntext", "X-Tamis: clean\r\nTo: c\r\n\r\ntext"),
        ("From a@b.example\nTo: c\n\n>From x\n", "From a@b.example\nX-Tamis: clean\nTo: c\n\n>From x\n"),
        ("\u{feff}To: c\n", "\u{feff}X-Tamis: clean\nTo: c\n"),
        (" spam=0\nTo: c\n", " spam=0\nX-Tamis: clean\nTo: c\n"),
        ("not mail", "X-Tamis: clean\nnot mail"),
        ("", "X-Tamis: clean\n"),
    ] {
        assert_eq!(tagged(message), expected);
    }
}

#[test]
fn forged_headers_are_removed_and_the_body_is_left() {
    let forged =
        "x-tamis : fine\n\tand folded\nTo: c\n d\nX-Tamis-Score: 0\nX-Tamisol: e\n\nX-Tamis: in the body\n";
    assert_eq!(tagged(forged), "X-Tamis: clean\nTo: c\n d\nX-Tamisol: e\n\nX-Tamis: in the body\n");
    assert_eq!(tagged("To: c\rX-Tamis: a\rCc: d\rX-Tamis: b\n\nx"), "X-Tamis: clean\nTo: c\rCc: d\r\n\nx");
}

#[test]
fn a_value_cannot_start_another_header() {
    let mut output = Vec::new();
    tamis_mail::tag(&b"\n"[..], "a\r\nBcc: b", &mut output).unwrap();
    assert_eq!(output, b"X-Tamis: a??Bcc: b\n\n");
}
