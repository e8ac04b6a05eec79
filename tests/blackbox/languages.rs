//! Search and recall in languages other than English.

use serde_json::json;

use crate::harness::{Sandbox, assert_has, column};

fn holding<'a>(titles: impl IntoIterator<Item = &'a str>) -> Sandbox {
    let sandbox = Sandbox::running();
    sandbox.import(titles.into_iter().map(|title| json!({"title": title})));
    sandbox
}

#[test]
fn another_form_of_a_word_matches_in_every_language() {
    let pairs = [
        ("فاتورة", "تم إصلاح الفاتورة اليوم"),
        ("kvittering", "Kvitteringerne bliver sendt af serveren"),
        ("bestelling", "De bestellingen worden niet bewaard"),
        ("lasku", "Laskut lähetetään yöllä"),
        ("envoyer", "Les relances sont envoyées le soir"),
        ("Rechnung", "Die Rechnungen werden nachts verschickt"),
        ("Verträge", "Der Vertrag endet im Mai"),
        ("Mahnungen", "Mahnung per Post"),
        ("Fehler", "Die Tests enden mit Fehlern"),
        ("πληρωμες", "Η πληρωμή γίνεται το βράδυ"),
        ("számla", "A számlákat csak este küldjük"),
        ("fattura", "Le fatture partono di notte"),
        ("melding", "Meldingene blir ikke lagret"),
        ("enviar", "Os recibos são enviados à noite"),
        ("comenzi", "Comenzile sunt trimise după plată"),
        ("ошибки платежа", "Исправлена ошибка в проверке платежей"),
        ("caducar", "Las conexiones caducan en un minuto"),
        ("faktura", "Fakturorna skickas inte på natten"),
        ("கோப்பு", "கோப்புகள் நீக்கப்பட்டன"),
        ("fatura", "Faturaları gece gönderiyoruz"),
    ];
    let sandbox = holding(pairs.map(|(_, title)| title));
    for (query, title) in pairs {
        assert_eq!(column(&sandbox.search(query), "title").first(), Some(&title), "{query}");
    }
    let everywhere = sandbox.memward(&["search", "Rechnung", "--all-projects", "--json"]).list("results");
    assert_eq!(column(&everywhere, "title"), ["Die Rechnungen werden nachts verschickt"]);
}

#[test]
fn function_words_bring_up_nothing() {
    let sandbox = holding([
        "Warum wir die Rechnungen jetzt doch noch nicht wieder nachts verschicken",
        "Почему мы теперь уже не проверяем платежи, когда это было можно",
        "Las conexiones caducan, pero esto también pasa cuando hay mucho tráfico",
    ]);
    let given = |prompt| sandbox.memward(&["context", "--prompt", prompt]).text();
    for prompt in
        ["Warum jetzt doch noch wieder?", "Почему это теперь уже можно?", "Pero esto también, cuando hay mucho"]
    {
        assert_eq!(given(prompt).trim(), "", "{prompt}");
    }
    assert_has(given("Warum wird die Rechnung nicht nachts verschickt?"), "Rechnungen");
}

#[test]
fn english_words_that_are_function_words_elsewhere_keep_their_meaning() {
    let titles = ["Workers die at noon", "Deploy the war file", "The man page is stale", "Builds run on Red Hat"];
    let sandbox = holding(titles.into_iter().chain(["Der Vertrag endet im Mai"]));
    for (word, title) in ["die", "war", "man", "hat"].into_iter().zip(titles) {
        assert_eq!(column(&sandbox.search(&format!("{word} okapi")), "title"), [title]);
    }
}

#[test]
fn forgetting_takes_the_form_that_was_named_and_its_stems() {
    let sandbox = holding(["Die Rechnungen werden verschickt", "Die Rechnung ist bezahlt"]);
    sandbox.memward(&["forget", "--query", "Rechnungen", "--yes"]).text();
    assert_eq!(column(&sandbox.search("Rechnungen"), "title"), ["Die Rechnung ist bezahlt"]);
    assert!(sandbox.search("verschicken verschickt").is_empty());
}
