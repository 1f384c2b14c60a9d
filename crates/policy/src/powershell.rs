//! Recognises the PowerShell lines that only read. Whatever is not plainly one of them is not understood.

/// The cmdlets that change nothing, each with its aliases.
const CMDLETS: &[(&str, Reads)] = &[
    ("get-childitem gci dir ls", Reads::Names),
    ("get-item gi test-path resolve-path", Reads::Names),
    ("get-content gc cat type get-filehash", Reads::Contents),
    ("select-string sls", Reads::Matches),
    ("get-location gl pwd get-date write-output echo", Reads::Nothing),
    ("select-object select sort-object measure-object measure group-object get-unique", Reads::Nothing),
    ("format-table ft format-list fl out-string convertto-json convertfrom-json", Reads::Nothing),
];
/// PowerShell takes any start of a name too, but then it is not understood here.
const SWITCHES: &str = "recurse force name file directory hidden raw simplematch casesensitive notmatch allmatches list quiet \
    unique descending line word character sum autosize wrap compress";
const WITH_A_VALUE: &str = "filter include exclude depth totalcount head tail first last skip encoding context pattern property \
    expandproperty pathtype algorithm format width";

#[derive(Clone, Copy, PartialEq)]
enum Reads {
    Nothing,
    Names,
    Contents,
    /// Contents, after a pattern.
    Matches,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Reading {
    /// This file, or the names in this folder.
    Path(String),
    /// Any file below this folder.
    Below(String),
    /// The same line means the same to bash, whose reader judges it.
    Git(String),
}

pub(crate) fn readings(text: &str) -> Option<Vec<Reading>> {
    let mut readings = Vec::new();
    for pipeline in pipelines(text)? {
        // The folders whose files are on their way down the pipeline.
        let mut listed: Option<Vec<String>> = None;
        for (at, words) in pipeline.iter().enumerate() {
            let name = words.first().filter(|word| !word.is_quoted)?.text.to_lowercase();
            if name == "git" && at == 0 {
                let is_plain = |word: &Word| {
                    word.text.chars().all(|c| c.is_ascii_alphanumeric() || "-_=./~".contains(c))
                        && !word.text.is_empty()
                };
                words.iter().all(is_plain).then_some(())?;
                readings
                    .push(Reading::Git(words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ")));
                continue;
            }
            let (_, reads) = CMDLETS.iter().find(|(names, _)| has(names, &name))?;
            let mut paths = paths_among(&words[1..], *reads)?;
            match reads {
                // An object with a `Path` from anywhere else would name any file.
                Reads::Matches if at > 0 && paths.is_empty() => {
                    let is_text = |words: &Vec<Word>| {
                        has("git get-content gc cat type select-string sls", &words[0].text.to_lowercase())
                    };
                    match listed.take() {
                        Some(folders) if at == 1 => readings.extend(folders.into_iter().map(Reading::Below)),
                        _ => pipeline[..at].iter().all(is_text).then_some(())?,
                    }
                }
                Reads::Nothing => {}
                _ if at > 0 => return None,
                Reads::Names if paths.is_empty() => paths.push(".".into()),
                _ => {}
            }
            let recurses = words.iter().any(|word| has("-recurse -depth", &word.text.to_lowercase()));
            for path in &paths {
                readings.push(match path.find(['*', '?', '[']) {
                    Some(wild) if path[wild..].contains("..") => return None,
                    Some(wild) => Reading::Below(folder_before(&path[..wild]).into()),
                    None if recurses => Reading::Below(path.clone()),
                    None => Reading::Path(path.clone()),
                });
            }
            let folder = |path: &String| {
                path.find(['*', '?', '[']).map_or(&**path, |wild| folder_before(&path[..wild])).to_owned()
            };
            listed = (*reads == Reads::Names).then(|| paths.iter().map(folder).collect());
        }
    }
    Some(readings)
}

fn folder_before(start: &str) -> &str {
    start.rfind(['/', '\\']).map_or(".", |end| &start[..=end])
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

fn paths_among(words: &[Word], reads: Reads) -> Option<Vec<String>> {
    let is_option = |word: &Word, name: &str| !word.is_quoted && word.text.eq_ignore_ascii_case(name);
    let mut awaits_pattern = reads == Reads::Matches && !words.iter().any(|word| is_option(word, "-pattern"));
    let (mut paths, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        match word.text.strip_prefix('-').filter(|_| !word.is_quoted).map(str::to_lowercase) {
            Some(option) if has(SWITCHES, &option) => {}
            // A filter can hold a path.
            Some(option) if has(WITH_A_VALUE, &option) => {
                let value =
                    &words.next().filter(|value| value.is_quoted || !value.text.starts_with('-'))?.text;
                (option == "pattern" || !value.contains(['/', '\\']) && !value.contains(".."))
                    .then_some(())?;
            }
            Some(option) if has("path literalpath", &option) => paths.push(words.next()?.text.clone()),
            Some(_) => return None,
            None if std::mem::take(&mut awaits_pattern) || reads == Reads::Nothing => {}
            None => paths.push(word.text.clone()),
        }
    }
    // `Env:` and `HKLM:` are no files, and a comma makes a list.
    let is_of_a_file = |path: &String| {
        path.rfind(':').is_none_or(|at| at == 1) && !path.contains(',') && !path.starts_with('-')
    };
    paths.iter().all(is_of_a_file).then_some(paths)
}

struct Word {
    text: String,
    is_quoted: bool,
}

/// Pipelines of commands of words. PowerShell reads curly quotes and long dashes as plain ones, so only ASCII, letters and digits pass.
fn pipelines(text: &str) -> Option<Vec<Vec<Vec<Word>>>> {
    text.chars()
        .all(|c| c.is_ascii_graphic() || c.is_alphanumeric() || " \t\r\n".contains(c))
        .then_some(())?;
    let (mut all, mut pipeline, mut command, mut rest) = (Vec::new(), Vec::new(), Vec::new(), text);
    let ends_word = |c: char| " \t\r\n;|".contains(c);
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        let (word, after) = match rest.chars().next() {
            Some('|') => {
                pipeline.push(std::mem::take(&mut command));
                rest = &rest[1..];
                continue;
            }
            end @ (None | Some(';' | '\r' | '\n')) => {
                if !command.is_empty() || !pipeline.is_empty() {
                    pipeline.push(std::mem::take(&mut command));
                    all.push(std::mem::take(&mut pipeline));
                }
                let Some(_) = end else { return Some(all) };
                rest = &rest[1..];
                continue;
            }
            Some(quote @ ('\'' | '"')) => {
                let (text, after) = rest[1..]
                    .split_once(quote)
                    .filter(|(text, _)| quote == '\'' || !text.contains(['$', '`']))?;
                (Word { text: text.into(), is_quoted: true }, after)
            }
            Some(_) => {
                let (text, after) = rest.split_at(rest.find(ends_word).unwrap_or(rest.len()));
                text.chars().all(|c| c.is_alphanumeric() || r"-_.,/\:*?~=+".contains(c)).then_some(())?;
                (Word { text: text.into(), is_quoted: false }, after)
            }
        };
        after.chars().next().is_none_or(ends_word).then_some(())?;
        command.push(word);
        rest = after;
    }
}
