//! Citations are links, both to a Markdown parser and to this crate.

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use tenure_model::{Api, Basis, Rule};
use tenure_spec::{Entry, Standard, Topic, entries, entry};

const OPENCL: &str = "https://registry.khronos.org/OpenCL/specs/unified/html/OpenCL_API.html#";

/// The entries of each file that has some.
fn pages() -> BTreeMap<String, Vec<Entry>> {
    let mut pages = BTreeMap::<_, Vec<_>>::new();
    for entry in entries() {
        let file = entry.link().split('#').next().unwrap().to_owned();
        pages.entry(file).or_default().push(entry);
    }
    pages
}

fn read(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()
}

#[test]
fn a_rule_links_to_its_standard_if_it_has_one() {
    for rule in Rule::ALL {
        for (api, standard) in [(Api::OpenCl, Standard::OpenCl), (Api::Fabric, Standard::Libfabric)]
        {
            let is_unwritten = matches!(rule.basis(), Basis::Promised(_))
                || api == Api::Fabric
                    && matches!(rule, Rule::CallDoesNotCrash | Rule::ProgramDeadlock);
            let url = entry(rule.name()).unwrap().source_url(standard, None);
            assert_eq!(url.is_some(), rule.concerns(api) && !is_unwritten, "{rule} in {api:?}");
        }
    }
}

#[test]
fn no_section_or_man_page_is_cited_without_a_link() {
    for entry in entries() {
        let sources = match entry.topic {
            Topic::Rule => entry.field("Source").unwrap(),
            _ => entry.discussion.split("\n## ").next().unwrap(),
        };
        let outside_links = sources.split(['[', ']']).step_by(2);
        for word in outside_links.flat_map(str::split_whitespace) {
            let is_title =
                word.strip_prefix('*').is_some_and(|rest| rest.starts_with(char::is_uppercase));
            let is_man_page = word.contains("(3)") || word.contains("(7)");
            assert!(!is_title && !is_man_page, "`{}` does not link to {word}", entry.name);
        }
    }
}

#[test]
fn a_markdown_parser_finds_the_same_links_and_every_address_is_used() {
    for (file, entries) in pages() {
        let text = read(&file);
        let broken = |link: BrokenLink| panic!("{file}: [{}] has no address", link.reference);
        let parser = Parser::new_with_broken_link_callback(&text, Options::empty(), Some(broken));
        let definitions = parser.reference_definitions().iter();
        let defined: BTreeSet<_> = definitions.map(|(_, link)| link.dest.to_string()).collect();
        let parsed = parser.filter_map(|event| match event {
            Event::Start(Tag::Link { link_type: LinkType::Shortcut, dest_url, .. }) => {
                Some(dest_url.into_string())
            }
            _ => None,
        });
        let cited = entries.iter().flat_map(Entry::citations).map(|link| link.url.to_owned());
        assert_eq!(parsed.collect::<BTreeSet<_>>(), defined, "{file}");
        assert_eq!(cited.collect::<BTreeSet<_>>(), defined, "{file}");
    }
}

#[test]
fn a_label_has_one_address_which_leads_to_what_it_names() {
    let mut addresses = BTreeMap::new();
    for citation in entries().iter().flat_map(Entry::citations) {
        let (section, url) = (citation.section, citation.url);
        let (page, anchor) = url.split_once('#').unwrap_or_else(|| panic!("{url} has no anchor"));
        let last = section.rsplit(' ').next().unwrap();
        if let Some((name, rest)) = section.split_once('(') {
            assert!(page.ends_with(&format!("/man/{name}.{}.html", &rest[..1])), "{section}");
            assert!(!last.starts_with("fi_") || anchor.contains(last), "{section}");
        } else if last.starts_with("cl") || last.starts_with("CL_") {
            assert_eq!(url, format!("{OPENCL}{last}"));
        }
        assert_eq!(*addresses.entry(section).or_insert(url), url);
    }
}

#[test]
fn a_source_stands_alone_as_one_line_of_markdown() {
    let rule = entry("handle.double-release").unwrap();
    let link = format!(
        "[*Retaining and Releasing Memory Objects*, `clReleaseMemObject`]({OPENCL}clReleaseMemObject)"
    );
    assert_eq!(rule.source().unwrap(), format!("{link}, and the other release functions"));
    let section = &rule.citations()[0].section;
    assert_eq!(section, "Retaining and Releasing Memory Objects, clReleaseMemObject");
}

#[test]
fn a_breach_links_to_its_own_function_where_the_rule_rests_on_that() {
    for (rule, function, anchor) in [
        ("handle.same-context", "clSetKernelArg", "clSetKernelArg"),
        ("handle.same-context", "clEnqueueCopyBuffer", "clEnqueueCopyBuffer"),
        ("call.succeeds", "clMemFreeINTEL", "introduction-error-codes"),
        ("buffer.outlives-sub-buffers", "clFinish", "clReleaseMemObject"),
        ("query.names-owner", "clGetEventInfo", "clGetEventInfo"),
        ("call.returns", "clReleaseContext", "_glossary"),
        ("call.succeeds", "fi_send", "return-value"),
        ("receive.posted-order", "fi_trecv", "fi_trecv"),
    ] {
        let standard =
            if function.starts_with("cl") { Standard::OpenCl } else { Standard::Libfabric };
        let url = entry(rule).unwrap().source_url(standard, Some(function)).unwrap();
        assert_eq!(url.split_once('#').unwrap().1, anchor);
    }
}
