//! Reads one instruction, or a constant expression, which has the same parts inside parentheses.

use super::attributes::{function_attributes, param_attributes, read_alignment};
use super::body::{label_name, read_value};
use super::keywords::{FUNCLET_WORDS, binary_op, cast_op, float_op, int_predicate, is_instruction_word};
use super::metadata::read_metadata;
use super::prelude::*;
use super::types::{any_type, read_address_space, value_type};
use crate::ir::{
    Access, ConstKind, Flags, FloatPredicate, GlobalKind, InlineAssembly, Inst, Intrinsic, Opcode, Ordering,
    ParamAttributes, Signature, SyncScope, Value,
};

impl Parser<'_> {
    pub fn operation(&mut self, is_constant: bool) -> Result<Inst> {
        let mut inst = Inst::new(Opcode::Unreachable, self.offset());
        self.flags(&mut inst);
        let word = self.word();
        if FUNCLET_WORDS.contains(&word) {
            return Err(self.fault(format!("`{word}` is not supported")));
        }
        self.take(Token::Word, "an instruction")?;
        self.flags(&mut inst);
        let comparison = self.predicate(word)?;
        if is_constant {
            self.skip_range()?;
            self.expect(b'(')?;
        }
        let same_types = comparison.or(binary_op(word).map(Opcode::Binary)).or(float_op(word).map(Opcode::Float));
        inst.opcode = match same_types {
            Some(opcode) => {
                let ty = self.operand(&mut inst)?;
                self.expect(b',')?;
                let second = if is_constant { value_type(self)? } else { ty };
                inst.operands.push(read_value(self, second)?);
                let compares = matches!(opcode, Opcode::Compare(_) | Opcode::FloatCompare(_));
                inst.ty = if compares { self.with_lanes_of(ty, Types::BOOL) } else { ty };
                opcode
            }
            None => self.computation(word, &mut inst)?,
        };
        if is_constant {
            self.expect(b')')?;
            if inst.operands.iter().any(|operand| matches!(operand, Value::Local(_))) {
                return Err(Fault::at(inst.offset, "a constant expression cannot use a local value"));
            }
        }
        Ok(inst)
    }

    fn flags(&mut self, inst: &mut Inst) {
        loop {
            inst.flags |= match self.word() {
                "nsw" => Flags::NO_SIGNED_WRAP,
                "nuw" => Flags::NO_UNSIGNED_WRAP,
                "exact" => Flags::EXACT,
                "disjoint" => Flags::DISJOINT,
                "nneg" => Flags::NON_NEGATIVE,
                "volatile" => Flags::VOLATILE,
                "tail" => Flags::TAIL,
                "musttail" => Flags::TAIL | Flags::MUST_TAIL,
                "inbounds" | "nusw" => Flags::IN_BOUNDS,
                "samesign" => Flags::SAME_SIGN,
                "nnan" => Flags::NO_NANS,
                "nsz" => Flags::NO_SIGNED_ZEROS,
                "notail" | "atomic" | "weak" => Flags::empty(),
                "arcp" => Flags::RECIPROCAL,
                "ninf" => Flags::NO_INFINITIES,
                "reassoc" => Flags::REASSOCIATE,
                "contract" => Flags::CONTRACT,
                "afn" => Flags::APPROXIMATE,
                "fast" => {
                    let finite = Flags::NO_INFINITIES | Flags::NO_NANS | Flags::NO_SIGNED_ZEROS;
                    finite | Flags::CONTRACT | Flags::APPROXIMATE | Flags::RECIPROCAL | Flags::REASSOCIATE
                }
                _ => return,
            };
            self.advance();
        }
    }

    fn predicate(&mut self, word: &str) -> Result<Option<Opcode>> {
        let opcode = match word {
            "icmp" => int_predicate(self.word()).map(Opcode::Compare),
            "fcmp" => {
                let outcomes = FloatPredicate::NAMES.iter().position(|&name| name == self.word());
                outcomes.map(|set| Opcode::FloatCompare(FloatPredicate(set as u8)))
            }
            _ => return Ok(None),
        };
        let opcode = opcode.ok_or_else(|| self.expected("a predicate"))?;
        self.advance();
        Ok(Some(opcode))
    }

    fn skip_range(&mut self) -> Result<()> {
        if self.eat_word("inrange") { self.skip_group() } else { Ok(()) }
    }

    /// Adds a typed operand and returns its type.
    fn operand(&mut self, inst: &mut Inst) -> Result<TypeId> {
        let ty = value_type(self)?;
        inst.operands.push(read_value(self, ty)?);
        Ok(ty)
    }

    fn operands<const N: usize>(&mut self, inst: &mut Inst) -> Result<[TypeId; N]> {
        let mut types = [Types::VOID; N];
        for (index, ty) in types.iter_mut().enumerate() {
            if index > 0 {
                self.expect(b',')?;
            }
            *ty = self.operand(inst)?;
        }
        Ok(types)
    }

    /// Takes a comma, unless it is the one before the metadata attachments.
    fn more(&mut self) -> bool {
        self.at(b',') && self.peek() != Some(Token::MetaName) && self.eat(b',')
    }

    fn with_lanes_of(&mut self, shape: TypeId, lane: TypeId) -> TypeId {
        let types = &mut self.module.types;
        types.lanes(shape).map_or(lane, |lanes| types.intern(Type::Vector(lanes, types.lane(lane))))
    }

    fn computation(&mut self, word: &str, inst: &mut Inst) -> Result<Opcode> {
        if let Some(cast) = cast_op(word) {
            self.operand(inst)?;
            self.expect_word("to")?;
            inst.ty = value_type(self)?;
            return Ok(Opcode::Cast(cast));
        }
        Ok(match word {
            "getelementptr" => {
                let element = value_type(self)?;
                self.expect(b',')?;
                inst.ty = self.operand(inst)?;
                while self.more() {
                    self.skip_range()?;
                    let index = self.operand(inst)?;
                    inst.ty = self.with_lanes_of(index, inst.ty);
                }
                Opcode::ElementPointer(element)
            }
            "call" => self.call(inst)?,
            "callbr" => {
                let call = self.call(inst)?;
                self.expect_word("to")?;
                self.successor(inst)?;
                self.expect(b'[')?;
                self.list(b']', |parser| parser.successor(inst))?;
                call
            }
            "invoke" => {
                let call = self.call(inst)?;
                for word in ["to", "unwind"] {
                    self.expect_word(word)?;
                    self.successor(inst)?;
                }
                inst.flags |= Flags::UNWINDS;
                call
            }
            "landingpad" => {
                inst.ty = value_type(self)?;
                let cleanup = self.eat_word("cleanup");
                while self.eat_word("catch") || self.eat_word("filter") {
                    self.operand(inst)?;
                }
                Opcode::LandingPad { cleanup }
            }
            "phi" => self.phi(inst)?,
            "select" => {
                [_, inst.ty, _] = self.operands(inst)?;
                Opcode::Select
            }
            "fneg" | "freeze" => {
                inst.ty = self.operand(inst)?;
                if word == "fneg" { Opcode::FloatNegate } else { Opcode::Freeze }
            }
            _ => self.member_access(word, inst)?,
        })
    }

    fn member_access(&mut self, word: &str, inst: &mut Inst) -> Result<Opcode> {
        Ok(match word {
            "extractvalue" => {
                let aggregate = self.operand(inst)?;
                let path = self.path()?;
                let member = path.iter().try_fold(aggregate, |ty, &index| self.module.types.member(ty, index.into()));
                inst.ty = member.ok_or_else(|| Fault::at(inst.offset, "the aggregate has no such member"))?;
                Opcode::ExtractValue(path)
            }
            "insertvalue" => {
                [inst.ty, _] = self.operands(inst)?;
                Opcode::InsertValue(self.path()?)
            }
            "extractelement" => {
                let [vector, _] = self.operands(inst)?;
                inst.ty = self.module.types.lane(vector);
                Opcode::ExtractElement
            }
            "insertelement" => {
                [inst.ty, _, _] = self.operands(inst)?;
                Opcode::InsertElement
            }
            "shufflevector" => {
                let [vector, _, mask] = self.operands(inst)?;
                if self.module.types.lanes(mask).is_none() {
                    return Err(Fault::at(inst.offset, "the mask of `shufflevector` must be a vector"));
                }
                inst.ty = self.with_lanes_of(mask, vector);
                Opcode::Shuffle
            }
            _ => self.memory(word, inst)?,
        })
    }

    fn phi(&mut self, inst: &mut Inst) -> Result<Opcode> {
        inst.ty = value_type(self)?;
        let mut another = self.at(b'[');
        while another {
            self.expect(b'[')?;
            inst.operands.push(read_value(self, inst.ty)?);
            self.expect(b',')?;
            inst.blocks.push(label_name(self)?);
            self.expect(b']')?;
            another = self.more();
        }
        Ok(Opcode::Phi)
    }

    fn path(&mut self) -> Result<Box<[u32]>> {
        self.expect(b',')?;
        let mut path = vec![self.number()?];
        while self.more() {
            path.push(self.number()?);
        }
        Ok(path.into())
    }

    fn memory(&mut self, word: &str, inst: &mut Inst) -> Result<Opcode> {
        Ok(match word {
            "load" => {
                inst.ty = value_type(self)?;
                self.expect(b',')?;
                self.operand(inst)?;
                Opcode::Load(self.access(inst)?)
            }
            "store" => {
                self.operands::<2>(inst)?;
                Opcode::Store(self.access(inst)?)
            }
            "alloca" => {
                let (element, mut align, mut space) = (value_type(self)?, None, 0);
                while self.more() {
                    if self.eat_word("align") {
                        align = Some(read_alignment(self)?);
                    } else if self.word() == "addrspace" {
                        space = read_address_space(self)?;
                    } else {
                        self.operand(inst)?;
                    }
                }
                inst.ty = self.module.types.intern(Type::Pointer(space));
                Opcode::Alloca { element, align }
            }
            "atomicrmw" => {
                let operation = self.word().into();
                self.take(Token::Word, "an operation")?;
                [_, inst.ty] = self.operands(inst)?;
                Opcode::AtomicUpdate(operation, self.access(inst)?.ordering)
            }
            "cmpxchg" => {
                let [_, ty, _] = self.operands(inst)?;
                inst.ty = self.module.types.intern(Type::Struct { fields: [ty, Types::BOOL].into(), packed: false });
                Opcode::CompareExchange(self.access(inst)?.ordering)
            }
            "fence" => Opcode::Fence(self.access(inst)?.ordering.ok_or_else(|| self.expected("an ordering"))?),
            "va_arg" => {
                self.operand(inst)?;
                self.expect(b',')?;
                inst.ty = value_type(self)?;
                Opcode::VaArg
            }
            _ => self.terminator(word, inst)?,
        })
    }

    fn sync_scope(&mut self) -> Result<SyncScope> {
        if !self.eat_word("syncscope") {
            return Ok(SyncScope::System);
        }
        self.expect(b'(')?;
        let scope = match self.string()?.as_str() {
            "singlethread" => SyncScope::Thread,
            "block" => SyncScope::Block,
            "cluster" => SyncScope::Cluster,
            "device" => SyncScope::Device,
            _ => SyncScope::System,
        };
        self.expect(b')').map(|()| scope)
    }

    /// The scope, orderings and alignment that end a memory instruction.
    fn access(&mut self, inst: &mut Inst) -> Result<Access> {
        inst.scope = self.sync_scope()?;
        let mut access = Access { align: None, ordering: None };
        loop {
            let ordering = match self.word() {
                "unordered" | "monotonic" => Ordering::Relaxed,
                "acquire" => Ordering::Acquire,
                "release" => Ordering::Release,
                "acq_rel" => Ordering::AcquireRelease,
                "seq_cst" => Ordering::Sequential,
                _ => break,
            };
            // `cmpxchg` has two orderings; the strongest serves for both.
            access.ordering = Some(if access.ordering.is_none_or(|first| first == ordering) {
                ordering
            } else {
                Ordering::Sequential
            });
            self.advance();
        }
        if self.more() {
            self.expect_word("align")?;
            access.align = Some(read_alignment(self)?);
        }
        Ok(access)
    }

    fn terminator(&mut self, word: &str, inst: &mut Inst) -> Result<Opcode> {
        Ok(match word {
            "br" => {
                if self.word() != "label" {
                    self.operand(inst)?;
                    self.expect(b',')?;
                    self.successor(inst)?;
                    self.expect(b',')?;
                }
                self.successor(inst)?;
                Opcode::Branch
            }
            "ret" => {
                if !self.eat_word("void") {
                    self.operand(inst)?;
                }
                Opcode::Return
            }
            "switch" => {
                self.operand(inst)?;
                self.expect(b',')?;
                self.successor(inst)?;
                self.expect(b'[')?;
                while !self.eat(b']') {
                    self.operand(inst)?;
                    self.expect(b',')?;
                    self.successor(inst)?;
                }
                Opcode::Switch
            }
            "indirectbr" => {
                self.operand(inst)?;
                self.expect(b',')?;
                self.expect(b'[')?;
                self.list(b']', |parser| parser.successor(inst))?;
                Opcode::IndirectBranch
            }
            "resume" => self.operand(inst).map(|_| Opcode::Resume)?,
            "unreachable" => Opcode::Unreachable,
            _ => return Err(Fault::at(inst.offset, format!("`{word}` is not an instruction"))),
        })
    }

    fn successor(&mut self, inst: &mut Inst) -> Result<()> {
        self.expect_word("label")?;
        inst.blocks.push(label_name(self)?);
        Ok(())
    }

    fn call(&mut self, inst: &mut Inst) -> Result<Opcode> {
        let mut signature = Signature { result: param_attributes(self)?, ..Signature::default() };
        let written = any_type(self)?;
        inst.operands.push(if self.eat_word("asm") {
            self.inline_assembly()?
        } else {
            read_value(self, Types::POINTER)?
        });
        self.expect(b'(')?;
        let params = self.list(b')', |parser| {
            let ty = value_type(parser)?;
            let (attributes, argument) = if parser.module.types[ty] == Type::Metadata {
                let metadata = ConstKind::Metadata(read_metadata(parser)?);
                (ParamAttributes::default(), Value::Const(parser.module.add_constant(ty, metadata)))
            } else {
                (param_attributes(parser)?, read_value(parser, ty)?)
            };
            signature.params.push(attributes);
            inst.operands.push(argument);
            Ok(ty)
        })?;
        function_attributes(self, &mut signature, is_instruction_word)?;
        if self.eat(b'[') {
            self.operand_bundles(inst)?;
        }
        let callee = if let Type::Function { result, .. } = self.module.types[written] {
            inst.ty = result;
            written
        } else {
            inst.ty = written;
            self.module.types.intern(Type::Function { result: written, params: params.into(), variadic: false })
        };
        // An intrinsic that is never declared has the type of its calls.
        if let Some(global) = self.module.global(inst.operands[0]).map(|id| &mut self.module.globals[id])
            && matches!(global.kind, GlobalKind::Unknown)
        {
            global.value_type = callee;
        }
        Ok(Opcode::Call(callee, Box::new(signature)))
    }

    /// Bundles on `llvm.assume` are hints. Any other asks for behaviour, such as a control-flow check.
    fn operand_bundles(&mut self, inst: &Inst) -> Result<()> {
        let callee = self.module.global(inst.operands[0]).and_then(|id| self.module.globals[id].intrinsic);
        if callee != Some(Intrinsic::Ignored) {
            return Err(self.fault(format!("the operand bundle {} is not supported", show(self.text()))));
        }
        self.list(b']', |parser| parser.string().and_then(|_| parser.skip_group())).map(drop)
    }

    fn inline_assembly(&mut self) -> Result<Value> {
        let has_effects = self.eat_word("sideeffect");
        while matches!(self.word(), "alignstack" | "inteldialect" | "unwind") {
            self.take_request(RequestKind::Keyword);
        }
        let template = self.string()?;
        self.expect(b',')?;
        let assembly = Box::new(InlineAssembly { template, constraints: self.string()?, has_effects });
        Ok(Value::Const(self.module.add_constant(Types::POINTER, ConstKind::Assembly(assembly))))
    }
}
