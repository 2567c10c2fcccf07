//! Reads the top level of a module: variables, aliases and the headers of functions.

use super::attributes::{
    attribute_group, function_attributes, param_attributes, read_alignment, resolve_attribute_groups,
};
use super::body::{define_local, read_body};
use super::keywords::is_value_word;
use super::metadata::{metadata_definition, read_attachment};
use super::names::require_defined;
use super::prelude::*;
use super::types::{any_type, check_named_types, eat_ellipsis, read_address_space, type_definition, value_type};
use crate::ir::{Function, Global, GlobalId, GlobalKind, Intrinsic, Linkage, Module, ThreadModel, Visibility};

pub fn read_module(parser: &mut Parser) -> Result<Module> {
    while parser.token != Token::End {
        read_entity(parser)?;
    }
    check_named_types(parser)?;
    require_defined(&parser.numbered_metadata, "the metadata `")?;
    declare_intrinsics(&mut parser.module)?;
    for global in &mut parser.module.globals {
        global.keeps_duplicates = global.comdat.as_ref().is_some_and(|name| parser.kept_comdats.contains(name));
    }
    parser.resolve_block_addresses()?;
    resolve_attribute_groups(parser);
    Ok(std::mem::take(&mut parser.module))
}

/// As in LLVM 22, a call of an intrinsic needs no declaration. Any other name does.
fn declare_intrinsics(module: &mut Module) -> Result<()> {
    for global in module.globals.iter_mut().filter(|global| matches!(global.kind, GlobalKind::Unknown)) {
        let (Type::Function { params, .. }, true) =
            (&module.types[global.value_type], global.name.starts_with("llvm."))
        else {
            return Err(Fault::at(global.offset, format!("`@{}` is not defined", global.name)));
        };
        let mut function = Function::default();
        function.signature.params = params.iter().map(|_| Default::default()).collect();
        global.kind = GlobalKind::Function(Box::new(function));
    }
    Ok(())
}

/// The global that the current token names.
pub fn mention_global(parser: &mut Parser) -> Result<GlobalId> {
    let name = decode_name(&parser.text()[1..]);
    if let Some(&id) = parser.globals.get(&name) {
        return Ok(id);
    }
    let text = show(&name).into_owned();
    if text.is_empty() || text.contains('\0') {
        return Err(parser.fault("a symbol's name must not be empty, nor hold a NUL"));
    }
    let id = GlobalId::new(parser.module.globals.len());
    let intrinsic = Intrinsic::named(&text);
    parser.module.globals.push(Global { name: text, intrinsic, offset: parser.offset(), ..Global::default() });
    parser.globals.insert(name, id);
    Ok(id)
}

pub fn global_name(parser: &mut Parser) -> Result<GlobalId> {
    if parser.token != Token::Global {
        return Err(parser.expected("a name that starts with `@`"));
    }
    let id = mention_global(parser)?;
    parser.advance();
    Ok(id)
}

fn read_entity(parser: &mut Parser) -> Result<()> {
    let offset = parser.offset();
    let token = parser.token;
    match token {
        Token::Local => type_definition(parser)?,
        Token::Global => read_variable(parser)?,
        Token::MetaName | Token::MetaNumber => metadata_definition(parser)?,
        Token::Comdat => {
            let name = show(&parser.name(Token::Comdat, "a comdat")?).into_owned();
            parser.expect(b'=')?;
            parser.expect_word("comdat")?;
            let selection = parser.take(Token::Word, "a selection kind")?;
            parser.request(RequestKind::Keyword, b"comdat", selection, offset);
            if selection == b"nodeduplicate" {
                parser.kept_comdats.insert(name);
            }
        }
        Token::Summary => {
            parser.advance();
            parser.expect(b'=')?;
            parser.take(Token::Label, "a summary entry")?;
            if parser.token == Token::Integer {
                parser.advance();
            }
            parser.skip_group()?;
        }
        _ if parser.eat_word("define") => read_function(parser, true)?,
        _ if parser.eat_word("declare") => read_function(parser, false)?,
        _ if parser.eat_word("attributes") => attribute_group(parser)?,
        _ if parser.eat_word("source_filename") => parser.module.source_name = Some(assigned_string(parser)?),
        _ if parser.eat_word("target") => {
            if parser.eat_word("triple") {
                parser.module.triple = Some((assigned_string(parser)?, offset));
            } else {
                parser.expect_word("datalayout")?;
                parser.module.data_layout = Some((assigned_string(parser)?, offset));
            }
        }
        _ if parser.eat_word("module") => {
            parser.expect_word("asm")?;
            let line = parser.string()?;
            parser.module.assembly.push((line, offset));
        }
        _ => {
            let help = "the input must be LLVM IR as text; `clang -S -emit-llvm` makes it from C";
            return Err(parser.expected("a definition or a declaration").help(help));
        }
    }
    Ok(())
}

fn assigned_string(parser: &mut Parser) -> Result<String> {
    parser.expect(b'=')?;
    parser.string()
}

/// Takes the name of a global that is being defined.
fn new_global(parser: &mut Parser, global: &mut Global) -> Result<GlobalId> {
    global.offset = parser.offset();
    let id = global_name(parser)?;
    let known = &parser.module.globals[id];
    if !matches!(known.kind, GlobalKind::Unknown) {
        return Err(Fault::at(global.offset, format!("`@{}` is defined twice", known.name)));
    }
    (global.name, global.intrinsic) = (known.name.clone(), known.intrinsic);
    Ok(id)
}

/// Linkage, visibility and the like. Returns whether they make a variable a declaration.
fn read_qualifiers(parser: &mut Parser, global: &mut Global) -> Result<bool> {
    let mut declared = false;
    loop {
        let word = parser.word();
        declared |= matches!(word, "external" | "extern_weak");
        match word {
            "private" => global.linkage = Linkage::Private,
            "internal" => global.linkage = Linkage::Internal,
            "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => global.linkage = Linkage::Weak,
            "common" => global.linkage = Linkage::Common,
            "extern_weak" => global.linkage = Linkage::ExternWeak,
            "available_externally" => global.linkage = Linkage::AvailableExternally,
            "appending" => global.linkage = Linkage::Appending,
            "hidden" => global.visibility = Visibility::Hidden,
            "protected" => global.visibility = Visibility::Protected,
            "dso_local" => global.dso_local = true,
            "unnamed_addr" => global.unnamed_address = true,
            "thread_local" => {
                global.thread_local = Some(read_thread_model(parser)?);
                continue;
            }
            "addrspace" => {
                global.address_space = read_address_space(parser)?;
                continue;
            }
            "externally_initialized" => global.is_externally_initialised = true,
            "dllimport" | "dllexport" => parser.request(RequestKind::Keyword, word.as_bytes(), b"", parser.offset()),
            "external" | "default" | "dso_preemptable" | "local_unnamed_addr" => {}
            _ => return Ok(declared),
        }
        parser.advance();
        parser.skip_group()?;
    }
}

fn read_thread_model(parser: &mut Parser) -> Result<ThreadModel> {
    parser.advance();
    if !parser.eat(b'(') {
        return Ok(ThreadModel::Dynamic);
    }
    let model = match parser.take(Token::Word, "a model")? {
        b"initialexec" => ThreadModel::InitialExec,
        b"localexec" => ThreadModel::LocalExec,
        _ => ThreadModel::Dynamic,
    };
    parser.expect(b')').map(|()| model)
}

/// One of the settings that follow a variable or a function's parameters. Returns whether there was one.
fn read_setting(parser: &mut Parser, global: &mut Global) -> Result<bool> {
    if parser.eat_word("section") {
        global.section = Some(parser.string()?);
    } else if parser.eat_word("align") {
        global.align = Some(read_alignment(parser)?);
    } else if parser.eat_word("comdat") {
        let mut name = global.name.clone();
        if parser.eat(b'(') {
            name = show(&parser.name(Token::Comdat, "a comdat")?).into_owned();
            parser.expect(b')')?;
        }
        global.comdat = Some(name);
    } else if matches!(parser.word(), "partition" | "code_model") {
        let (offset, word) = (parser.offset(), parser.advance());
        let value = parser.take(Token::String, "a string")?;
        parser.request(RequestKind::Keyword, word, value, offset);
        global.is_far |= word == b"code_model" && value == b"\"large\"";
    } else if matches!(parser.word(), "gc" | "prologue") {
        return Err(parser.fault(format!("`{}` is not supported", parser.word())).in_function(&global.name));
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn read_variable(parser: &mut Parser) -> Result<()> {
    let mut global = Global::default();
    let id = new_global(parser, &mut global)?;
    parser.expect(b'=')?;
    let declared = read_qualifiers(parser, &mut global)?;
    let word = parser.word();
    match word {
        "global" | "constant" | "alias" | "ifunc" => parser.advance(),
        _ => return Err(parser.expected("`global`, `constant` or `alias`")),
    };
    global.is_ifunc = word == "ifunc";
    global.kind = if word == "alias" || global.is_ifunc {
        global.value_type = any_type(parser)?;
        parser.expect(b',')?;
        let is_bare = is_value_word(parser.word());
        GlobalKind::Alias(if is_bare { parser.constant(Types::POINTER)? } else { parser.typed_constant()? })
    } else {
        global.value_type = value_type(parser)?;
        let initialiser = if declared { None } else { Some(parser.constant(global.value_type)?) };
        GlobalKind::Variable { initialiser, constant: word == "constant" }
    };
    while parser.eat(b',') {
        if parser.token == Token::MetaName {
            read_attachment(parser, &mut global.attachments)?;
        } else if !read_setting(parser, &mut global)? {
            let (offset, word) = (parser.offset(), parser.take(Token::Word, "a setting such as `align`")?);
            parser.request(RequestKind::Keyword, word, b"", offset);
        }
    }
    function_attributes(parser, &mut global.signature, |_| true)?;
    parser.module.globals[id] = global;
    Ok(())
}

fn read_function(parser: &mut Parser, has_body: bool) -> Result<()> {
    let mut global = Global::default();
    while parser.token == Token::MetaName {
        read_attachment(parser, &mut global.attachments)?;
    }
    read_qualifiers(parser, &mut global)?;
    let mut function = Function::default();
    function.signature.result = param_attributes(parser)?;
    let result = any_type(parser)?;
    let id = new_global(parser, &mut global)?;
    function_rest(parser, id, &mut global, &mut function, result, has_body)
        .map_err(|fault| fault.in_function(&global.name))?;
    global.kind = GlobalKind::Function(Box::new(function));
    parser.module.globals[id] = global;
    Ok(())
}

fn function_rest(
    parser: &mut Parser,
    id: GlobalId,
    global: &mut Global,
    function: &mut Function,
    result: TypeId,
    has_body: bool,
) -> Result<()> {
    parser.expect(b'(')?;
    let (mut params, mut variadic) = (Vec::new(), false);
    parser.list(b')', |parser| {
        if variadic {
            return Err(parser.fault("no parameter can follow `...`"));
        }
        variadic = eat_ellipsis(parser);
        if !variadic {
            let ty = value_type(parser)?;
            params.push(ty);
            function.signature.params.push(param_attributes(parser)?);
            let offset = parser.offset();
            let name = (parser.token == Token::Local).then(|| decode_name(&parser.advance()[1..]));
            define_local(parser, name, ty, offset)?;
        }
        Ok(())
    })?;
    global.value_type = parser.module.types.intern(Type::Function { result, params: params.into(), variadic });
    loop {
        function_attributes(parser, &mut function.signature, ends_function_attributes)?;
        if has_body && parser.token == Token::MetaName {
            read_attachment(parser, &mut global.attachments)?;
        } else if parser.eat_word("personality") {
            function.personality = Some(parser.typed_constant()?);
        } else if parser.eat_word("prefix") {
            function.prefix = Some(parser.typed_constant()?);
        } else if matches!(parser.word(), "unnamed_addr" | "local_unnamed_addr" | "addrspace") {
            read_qualifiers(parser, global)?;
        } else if !read_setting(parser, global)? {
            break;
        }
    }
    if has_body {
        read_body(parser, id, function)?;
    }
    parser.scope = Default::default();
    Ok(())
}

fn ends_function_attributes(word: &str) -> bool {
    matches!(word, "section" | "align" | "comdat" | "partition" | "personality" | "gc" | "prefix" | "prologue")
        || matches!(word, "unnamed_addr" | "local_unnamed_addr" | "addrspace")
        || matches!(word, "define" | "declare" | "attributes" | "source_filename" | "target" | "module")
}
