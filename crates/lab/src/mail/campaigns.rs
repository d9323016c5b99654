//! Generated campaigns: real spam texts, copied with changes.

use rand::prelude::*;

use super::corpus::{Corpus, body_words, likeness};

const GREETINGS: [&str; 5] = ["Dear {},", "Hi {}", "Good morning {}!", "{},", "Hello dear {} and family,"];

pub(super) struct Campaigns {
    /// Texts of 40 to 600 words, none like another.
    pub(super) texts: Vec<Vec<String>>,
    vocabulary: Vec<String>,
}

impl Campaigns {
    pub(super) fn new(corpus: &Corpus, count: usize) -> Self {
        let mut texts: Vec<Vec<String>> = Vec::new();
        for words in corpus.spam.iter().map(|raw| body_words(raw)) {
            let is_wanted = texts.len() < count && (40..=600).contains(&words.len());
            if is_wanted && texts.iter().all(|text| likeness(text, &words) < 0.05) {
                texts.push(words);
            }
        }
        Self { vocabulary: texts.concat(), texts }
    }

    /// `text` under a new greeting, as plain text or HTML, with a share `changed` of its words
    /// replaced, dropped or given a neighbour.
    pub(super) fn copy(&self, text: &[String], changed: f64, random: &mut StdRng) -> Vec<u8> {
        let mut words: Vec<&str> = Vec::new();
        for word in text {
            let other = self.vocabulary.choose(random).expect("there are texts");
            match random.random_bool(changed).then(|| random.random_range(0..4)) {
                None => words.push(word),
                Some(0) => {}
                Some(1) => words.extend([word.as_str(), other]),
                Some(_) => words.push(other),
            }
        }
        let name = format!("Reader{}", random.random_range(0..100_000));
        let greeting = GREETINGS.choose(random).expect("there are greetings").replace("{}", &name);
        let paragraphs = words.chunks(random.random_range(25..60)).map(|paragraph| paragraph.join(" "));
        let (kind, body) = if random.random() {
            ("plain", format!("{greeting}\n\n{}\n", paragraphs.collect::<Vec<_>>().join("\n\n")))
        } else {
            let marked =
                paragraphs.map(|text| format!("<p>{}</p>\n", text.replacen('e', "<b>e</b><!-- x -->", 3)));
            ("html", format!("<html><body><div>{greeting}</div>{}</body></html>", marked.collect::<String>()))
        };
        format!("To: {name}@mail.example\nContent-Type: text/{kind}\n\n{body}").into_bytes()
    }
}
