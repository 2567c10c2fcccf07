//! The shape of the sources: who may import whom, and how large things may grow.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::spanned::Spanned;
use syn::visit::{self, Visit};

/// A folder imports only from those before it.
const LAYERS: &str = "support ir llvm ops rules scalar code target symbolic verify assembler translate transform select machine debug emit \
                      prove validate driver workbench cli targets internal";

/// The names on the way from the crate's root to a module or an item.
type Route = Vec<String>;

#[derive(Default)]
struct Source {
    path: PathBuf,
    /// By the name that each has here. A glob is under `*`.
    imports: Vec<(String, Route)>,
    /// What `pub use` passes on, by name.
    exports: Vec<(String, Route)>,
    /// The paths of several names in its code.
    paths: Vec<Route>,
    /// The types that it defines, and those that it has an inherent `impl` of.
    types: BTreeSet<String>,
    implemented: BTreeSet<String>,
    /// Each with its lines.
    functions: Vec<(String, usize)>,
}

fn flatten(tree: &syn::UseTree, mut route: Route, out: &mut Vec<(String, Route)>) {
    let mut leaf = |name: String, original: &syn::Ident| {
        route.extend((original != "self").then(|| original.to_string()));
        out.push((if name == "self" { route[route.len() - 1].clone() } else { name }, route.clone()));
    };
    match tree {
        syn::UseTree::Name(own) => leaf(own.ident.to_string(), &own.ident),
        syn::UseTree::Rename(own) => leaf(own.rename.to_string(), &own.ident),
        syn::UseTree::Glob(_) => out.push(("*".into(), route)),
        syn::UseTree::Path(own) => flatten(&own.tree, [route, vec![own.ident.to_string()]].concat(), out),
        syn::UseTree::Group(own) => own.items.iter().for_each(|item| flatten(item, route.clone(), out)),
    }
}

impl Source {
    fn note_function(&mut self, signature: &syn::Signature, body: &syn::Block) {
        let lines = body.span().end().line - signature.span().start().line + 1;
        self.functions.push((signature.ident.to_string(), lines));
    }
}

impl Visit<'_> for Source {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Use(own) if matches!(own.vis, syn::Visibility::Inherited) => {
                flatten(&own.tree, Route::new(), &mut self.imports)
            }
            syn::Item::Use(own) => flatten(&own.tree, Route::new(), &mut self.exports),
            syn::Item::Struct(syn::ItemStruct { ident, .. }) | syn::Item::Enum(syn::ItemEnum { ident, .. }) => {
                self.types.insert(ident.to_string());
            }
            syn::Item::Impl(own) if own.trait_.is_none() => {
                if let syn::Type::Path(ty) = &*own.self_ty {
                    self.implemented.extend(ty.path.segments.last().map(|last| last.ident.to_string()));
                }
            }
            syn::Item::Fn(own) => self.note_function(&own.sig, &own.block),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.note_function(&method.sig, &method.block);
        visit::visit_impl_item_fn(self, method);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths
            .extend((path.segments.len() > 1).then(|| path.segments.iter().map(|own| own.ident.to_string()).collect()));
        visit::visit_path(self, path);
    }
}

struct Sources(BTreeMap<Route, Source>);

impl Sources {
    fn read() -> Self {
        let files = ["egraph-isel", "targets"]
            .into_iter()
            .flat_map(walkdir::WalkDir::new)
            .map(|entry| entry.unwrap().into_path());
        let is_root =
            |path: &Path| ["lib.rs", "main.rs", "cc.rs"].iter().any(|name| path == Path::new("egraph-isel").join(name));
        let modules = files.filter(|path| path.extension() == Some("rs".as_ref()) && !is_root(path));
        Self::of(modules.map(|path| (std::fs::read_to_string(&path).unwrap(), path)))
    }

    fn of(files: impl IntoIterator<Item = (String, PathBuf)>) -> Self {
        let read = |(text, path): (String, PathBuf)| {
            let stem = path.with_extension("");
            let names = stem.iter().map(|name| name.to_str().unwrap().to_owned());
            let mut source = Source { path, ..Source::default() };
            source.visit_file(&syn::parse_file(&text).unwrap());
            (names.filter(|name| name != "egraph-isel" && name != "mod").collect(), source)
        };
        Self(files.into_iter().map(read).collect())
    }

    /// The module that defines what a path in `here` names, if the crate does.
    fn home(&self, here: &Route, path: &[String]) -> Option<Route> {
        let (first, rest) = path.split_first()?;
        let source = &self.0[here];
        let mut module = match first.as_str() {
            "crate" => Route::new(),
            "super" => here[..here.len() - 1].into(),
            "self" => here.clone(),
            _ if self.0.contains_key(&[here, &path[..1]].concat()) => [here, &path[..1]].concat(),
            _ => {
                let known = source.imports.iter().chain(&source.exports).find(|own| own.0 == *first && own.1.len() > 1);
                let mut globs = source.imports.iter().filter(|own| own.0 == "*" && own.1[0] != *first);
                let offers = |glob: &&(String, Route)| {
                    let home = self.home(here, &glob.1).and_then(|home| self.0.get(&home));
                    home.is_some_and(|home| home.exports.iter().any(|own| own.0 == *first))
                };
                return match known.filter(|own| own.1[0] != *first) {
                    Some(known) => self.home(here, &[&known.1, rest].concat()),
                    None if rest.is_empty()
                        || path.len() > 1 && globs.clone().all(|glob| !["crate", "super"].contains(&&*glob.1[0])) =>
                    {
                        None
                    }
                    None => self.home(
                        here,
                        &[
                            &globs.by_ref().filter(|glob| ["crate", "super"].contains(&&*glob.1[0])).find(offers)?.1,
                            path,
                        ]
                        .concat(),
                    ),
                };
            }
        };
        for (index, name) in rest.iter().enumerate() {
            let child = [&module, &rest[index..=index]].concat();
            let passed =
                self.0.get(&module).and_then(|own| own.exports.iter().find(|own| own.0 == *name && own.1.len() > 1));
            match passed {
                _ if name == "super" => drop(module.pop()),
                Some(passed) if index + 1 == rest.len() || !self.0.contains_key(&child) => {
                    return self.home(&module, &[&passed.1, &rest[index + 1..]].concat());
                }
                _ if self.0.contains_key(&child) => module = child,
                _ => break,
            }
        }
        Some(module)
    }

    /// For each file, those whose items it names. A folder's list of what it exports names nothing.
    fn dependencies(&self) -> BTreeMap<&Route, BTreeSet<Route>> {
        let of = |(here, source): (&Route, &Source)| -> BTreeSet<Route> {
            let is_list = source.path.ends_with("mod.rs");
            let exports = if is_list { &[] } else { &source.exports[..] };
            let named = source.imports.iter().chain(exports).map(|own| &own.1).chain(&source.paths);
            let homes = named.filter_map(|path| Some((self.home(here, path)?, path)));
            // To import a folder is to name nothing in it yet.
            let is_folder = |home: &Route, path: &Route| {
                self.0.get(home).is_none_or(|own| own.path.ends_with("mod.rs") && home.last() == path.last())
            };
            homes.filter(|(home, path)| home != here && !is_folder(home, path)).map(|found| found.0).collect()
        };
        self.0.iter().map(|entry| (entry.0, of(entry))).collect()
    }

    /// The files that are on a cycle, or between two.
    fn cyclic(&self) -> Vec<String> {
        let mut graph = self.dependencies();
        loop {
            let (left, named): (BTreeSet<Route>, BTreeSet<Route>) =
                (graph.keys().copied().cloned().collect(), graph.values().flatten().cloned().collect());
            graph.retain(|file, needs| named.contains(*file) && !needs.is_disjoint(&left));
            if graph.len() == left.len() {
                return graph.into_keys().map(|file| file.join("/")).collect();
            }
        }
    }

    fn upward(&self) -> Vec<String> {
        let layer = |route: &Route| {
            LAYERS
                .split_whitespace()
                .position(|name| name == route[0])
                .unwrap_or_else(|| panic!("`{}` has no layer", route[0]))
        };
        let is_foreign = |from: &Route, to: &Route| {
            from[0] == "targets" && to[0] == "targets" && from.len() > 1 && from.get(1) != to.get(1)
        };
        let dependencies = self.dependencies();
        let edges = dependencies.iter().flat_map(|(&from, needs)| needs.iter().map(move |to| (from, to)));
        let wrong = edges.filter(|(from, to)| layer(to) > layer(from) || is_foreign(from, to));
        wrong.map(|(from, to)| format!("{} imports {}", from.join("/"), to.join("/"))).collect()
    }
}

const NONE: [String; 0] = [];

#[test]
fn imports_form_no_cycle() {
    assert_eq!(Sources::read().cyclic(), NONE);
}

#[test]
fn a_folder_imports_only_from_those_above_it() {
    assert_eq!(Sources::read().upward(), NONE);
}

#[test]
fn a_cycle_is_found_through_a_folder_and_a_prelude() {
    let files = [
        ("ops/mod.rs", "pub use ty::Ty;"),
        ("ops/ty.rs", "use crate::rules; pub struct Ty(rules::Rule);"),
        ("rules/mod.rs", "pub use rule::Rule;"),
        ("rules/prelude.rs", "pub(crate) use crate::ops::Ty;"),
        ("rules/rule.rs", "use super::prelude::*; pub struct Rule(Box<Ty>);"),
        ("rules/load.rs", "use super::rule::Rule;"),
    ];
    let sources = Sources::of(files.map(|(path, text)| (text.into(), path.into())));
    assert_eq!(sources.cyclic(), ["ops/ty", "rules/prelude", "rules/rule"]);
    assert_eq!(sources.upward(), ["ops/ty imports rules/rule"]);
}

#[test]
fn folders_functions_and_types_stay_small() {
    let sources = Sources::read();
    let (mut folders, mut impls) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
    for (here, source) in &sources.0 {
        *folders.entry(source.path.parent()).or_default() += 1;
        for name in &source.implemented {
            let import = source.imports.iter().find(|own| own.0 == *name).and_then(|own| sources.home(here, &own.1));
            let mut near = sources.0.iter().filter(|(other, own)| other[0] == here[0] && own.types.contains(name));
            let home = if source.types.contains(name) { Some(here.clone()) } else { import };
            *impls.entry((home.or_else(|| Some(near.next()?.0.clone())), name)).or_default() += 1;
        }
        let long = Vec::from_iter(source.functions.iter().filter(|function| function.1 > 80));
        assert!(long.is_empty(), "{}: {long:?}", source.path.display());
    }
    folders.retain(|_, files| *files > 16);
    impls.retain(|_, files| *files > 3);
    assert!(folders.is_empty() && impls.is_empty(), "{folders:?} {impls:?}");
}
