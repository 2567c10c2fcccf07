//! Reads the top level of a module: variables, aliases and the headers of functions.

use super::lexer::Token;
use super::parser::{Parser, decode_name, require_defined, show};
use crate::diagnostic::{Fault, Result};
use crate::ir::*;
use crate::requests::Kind;

impl Parser<'_> {
    pub fn module(mut self) -> Result<Module> {
        while self.token != Token::End {
            self.entity()?;
        }
        self.check_named_types()?;
        require_defined(&self.numbered_metadata, "the metadata `")?;
        if let Some(global) = self.module.globals.iter().find(|global| matches!(global.kind, GlobalKind::Unknown)) {
            return Err(Fault::at(global.offset, format!("`@{}` is not defined", global.name)));
        }
        for global in &mut self.module.globals {
            global.keeps_duplicates = global.comdat.as_ref().is_some_and(|name| self.kept_comdats.contains(name));
        }
        self.resolve_block_addresses()?;
        self.resolve_attribute_groups();
        Ok(self.module)
    }

    /// The global that the current token names.
    pub fn mention_global(&mut self) -> Result<GlobalId> {
        let name = decode_name(&self.text()[1..]);
        if let Some(&id) = self.globals.get(&name) {
            return Ok(id);
        }
        let text = show(&name).into_owned();
        if text.is_empty() || text.contains('\0') {
            return Err(self.fault("a symbol's name must not be empty, nor hold a NUL"));
        }
        let id = GlobalId::new(self.module.globals.len());
        let intrinsic = Intrinsic::named(&text);
        self.module.globals.push(Global { name: text, intrinsic, offset: self.offset(), ..Global::default() });
        self.globals.insert(name, id);
        Ok(id)
    }

    pub fn global_name(&mut self) -> Result<GlobalId> {
        if self.token != Token::Global {
            return Err(self.expected("a name that starts with `@`"));
        }
        let id = self.mention_global()?;
        self.advance();
        Ok(id)
    }

    fn entity(&mut self) -> Result<()> {
        let offset = self.offset();
        let token = self.token;
        match token {
            Token::Local => self.type_definition()?,
            Token::Global => self.variable()?,
            Token::MetaName | Token::MetaNumber => self.metadata_definition()?,
            Token::Comdat => {
                let name = show(&self.name(Token::Comdat, "a comdat")?).into_owned();
                self.expect(b'=')?;
                self.expect_word("comdat")?;
                let selection = self.take(Token::Word, "a selection kind")?;
                self.request(Kind::Keyword, b"comdat", selection, offset);
                if selection == b"nodeduplicate" {
                    self.kept_comdats.insert(name);
                }
            }
            Token::Summary => {
                self.advance();
                self.expect(b'=')?;
                self.take(Token::Label, "a summary entry")?;
                if self.token == Token::Integer {
                    self.advance();
                }
                self.skip_group()?;
            }
            _ if self.eat_word("define") => self.function(true)?,
            _ if self.eat_word("declare") => self.function(false)?,
            _ if self.eat_word("attributes") => self.attribute_group()?,
            _ if self.eat_word("source_filename") => self.module.source_name = Some(self.assigned_string()?),
            _ if self.eat_word("target") => {
                if self.eat_word("triple") {
                    self.module.triple = Some((self.assigned_string()?, offset));
                } else {
                    self.expect_word("datalayout")?;
                    self.module.data_layout = Some((self.assigned_string()?, offset));
                }
            }
            _ if self.eat_word("module") => {
                self.expect_word("asm")?;
                let line = self.string()?;
                self.module.assembly.push((line, offset));
            }
            _ => {
                return Err(self
                    .expected("a definition or a declaration")
                    .help("the input must be LLVM IR as text; `clang -S -emit-llvm` makes it from C"));
            }
        }
        Ok(())
    }

    fn assigned_string(&mut self) -> Result<String> {
        self.expect(b'=')?;
        self.string()
    }

    /// Takes the name of a global that is being defined.
    fn new_global(&mut self, global: &mut Global) -> Result<GlobalId> {
        global.offset = self.offset();
        let id = self.global_name()?;
        let known = &self.module.globals[id];
        if !matches!(known.kind, GlobalKind::Unknown) {
            return Err(Fault::at(global.offset, format!("`@{}` is defined twice", known.name)));
        }
        (global.name, global.intrinsic) = (known.name.clone(), known.intrinsic);
        Ok(id)
    }

    /// Linkage, visibility and the like. Returns whether they make a variable a declaration.
    fn qualifiers(&mut self, global: &mut Global) -> Result<bool> {
        let mut declared = false;
        loop {
            let word = self.word();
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
                    global.thread_local = Some(self.thread_model()?);
                    continue;
                }
                "addrspace" => {
                    global.address_space = self.address_space()?;
                    continue;
                }
                "externally_initialized" => global.is_externally_initialised = true,
                "dllimport" | "dllexport" => self.request(Kind::Keyword, word.as_bytes(), b"", self.offset()),
                "external" | "default" | "dso_preemptable" | "local_unnamed_addr" => {}
                _ => return Ok(declared),
            }
            self.advance();
            self.skip_group()?;
        }
    }

    fn thread_model(&mut self) -> Result<ThreadModel> {
        self.advance();
        if !self.eat(b'(') {
            return Ok(ThreadModel::Dynamic);
        }
        let model = match self.take(Token::Word, "a model")? {
            b"initialexec" => ThreadModel::InitialExec,
            b"localexec" => ThreadModel::LocalExec,
            _ => ThreadModel::Dynamic,
        };
        self.expect(b')').map(|()| model)
    }

    /// One of the settings that follow a variable or a function's parameters. Returns whether there was one.
    fn setting(&mut self, global: &mut Global) -> Result<bool> {
        if self.eat_word("section") {
            global.section = Some(self.string()?);
        } else if self.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.eat_word("comdat") {
            let mut name = global.name.clone();
            if self.eat(b'(') {
                name = show(&self.name(Token::Comdat, "a comdat")?).into_owned();
                self.expect(b')')?;
            }
            global.comdat = Some(name);
        } else if matches!(self.word(), "partition" | "code_model") {
            let (offset, word) = (self.offset(), self.advance());
            let value = self.take(Token::String, "a string")?;
            self.request(Kind::Keyword, word, value, offset);
            global.is_far |= word == b"code_model" && value == b"\"large\"";
        } else if matches!(self.word(), "gc" | "prologue") {
            return Err(self.fault(format!("`{}` is not supported", self.word())).in_function(&global.name));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn variable(&mut self) -> Result<()> {
        let mut global = Global::default();
        let id = self.new_global(&mut global)?;
        self.expect(b'=')?;
        let declared = self.qualifiers(&mut global)?;
        let word = self.word();
        match word {
            "global" | "constant" | "alias" => self.advance(),
            "ifunc" => return Err(self.fault("`ifunc` is not supported")),
            _ => return Err(self.expected("`global`, `constant` or `alias`")),
        };
        global.kind = if word == "alias" {
            global.value_type = self.any_type()?;
            self.expect(b',')?;
            let is_bare = super::constants::is_value_word(self.word());
            GlobalKind::Alias(if is_bare { self.constant(Types::POINTER)? } else { self.typed_constant()? })
        } else {
            global.value_type = self.value_type()?;
            let initialiser = if declared { None } else { Some(self.constant(global.value_type)?) };
            GlobalKind::Variable { initialiser, constant: word == "constant" }
        };
        while self.eat(b',') {
            if self.token == Token::MetaName {
                self.attachment(&mut global.attachments)?;
            } else if !self.setting(&mut global)? {
                let (offset, word) = (self.offset(), self.take(Token::Word, "a setting such as `align`")?);
                self.request(Kind::Keyword, word, b"", offset);
            }
        }
        self.function_attributes(&mut global.signature, |_| true)?;
        self.module.globals[id] = global;
        Ok(())
    }

    fn function(&mut self, has_body: bool) -> Result<()> {
        let mut global = Global::default();
        while self.token == Token::MetaName {
            self.attachment(&mut global.attachments)?;
        }
        self.qualifiers(&mut global)?;
        let mut function = Function::default();
        function.signature.result = self.param_attributes()?;
        let result = self.any_type()?;
        let id = self.new_global(&mut global)?;
        self.function_rest(id, &mut global, &mut function, result, has_body)
            .map_err(|fault| fault.in_function(&global.name))?;
        global.kind = GlobalKind::Function(Box::new(function));
        self.module.globals[id] = global;
        Ok(())
    }

    fn function_rest(
        &mut self,
        id: GlobalId,
        global: &mut Global,
        function: &mut Function,
        result: TypeId,
        has_body: bool,
    ) -> Result<()> {
        self.expect(b'(')?;
        let (mut params, mut variadic) = (Vec::new(), false);
        self.list(b')', |parser| {
            if variadic {
                return Err(parser.fault("no parameter can follow `...`"));
            }
            variadic = parser.eat_ellipsis();
            if !variadic {
                let ty = parser.value_type()?;
                params.push(ty);
                function.signature.params.push(parser.param_attributes()?);
                let offset = parser.offset();
                let name = (parser.token == Token::Local).then(|| decode_name(&parser.advance()[1..]));
                parser.define_local(name, ty, offset)?;
            }
            Ok(())
        })?;
        global.value_type = self.module.types.intern(Type::Function { result, params: params.into(), variadic });
        loop {
            self.function_attributes(&mut function.signature, ends_function_attributes)?;
            if has_body && self.token == Token::MetaName {
                self.attachment(&mut global.attachments)?;
            } else if self.eat_word("personality") {
                function.personality = Some(self.typed_constant()?);
            } else if self.eat_word("prefix") {
                function.prefix = Some(self.typed_constant()?);
            } else if matches!(self.word(), "unnamed_addr" | "local_unnamed_addr" | "addrspace") {
                self.qualifiers(global)?;
            } else if !self.setting(global)? {
                break;
            }
        }
        if has_body {
            self.body(id, function)?;
        }
        self.scope = Default::default();
        Ok(())
    }
}

fn ends_function_attributes(word: &str) -> bool {
    matches!(word, "section" | "align" | "comdat" | "partition" | "personality" | "gc" | "prefix" | "prologue")
        || matches!(word, "unnamed_addr" | "local_unnamed_addr" | "addrspace")
        || matches!(word, "define" | "declare" | "attributes" | "source_filename" | "target" | "module")
}
