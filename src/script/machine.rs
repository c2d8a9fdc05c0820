//! Runs a tape, on one sample or on many at once.

use super::{Binary, Op, Reg, Tape, Unary};
use crate::Result;
use crate::math::kernel::LaneVec;

/// How many samples a wide machine takes at once: enough to hide the cost of decoding an instruction.
pub const LANES: usize = 16;

/// What an instruction does. The cheap operations have codes of their own, so that they cost one jump.
#[derive(Debug, Clone, Copy)]
#[repr(u8)]
enum Code {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    And,
    Neg,
    Abs,
    Sqrt,
    Floor,
    Select,
    /// a·b + c, rounded twice like the two operations that it stands for.
    MulAdd,
    /// a·b − c.
    MulSub,
    /// c − a·b.
    SubMul,
    Unary(Unary),
    Binary(Binary),
    /// The first operand is the operation's place on the tape.
    Call,
    /// The operands are the callback's number and the result's.
    Returned,
}

#[derive(Debug, Clone, Copy)]
struct Instruction {
    code: Code,
    target: u32,
    operands: [u32; 3],
}

/// Evaluates a tape on `W` samples at a time. Every width gives the same bits.
#[derive(Debug)]
pub struct Machine<'a, const W: usize = 1> {
    tape: &'a Tape,
    instructions: Vec<Instruction>,
    /// The input slots, then one register for each operation.
    registers: LaneVec<W>,
    slots: usize,
    outputs: Vec<usize>,
    arguments: Vec<f64>,
    /// Each callback's results, lane after lane.
    returned: Vec<Vec<f64>>,
}

impl Machine<'_> {
    /// Evaluates one sample. Only a callback can fail.
    #[inline]
    pub fn run(&mut self, inputs: &[f64], outputs: &mut [f64]) -> Result<()> {
        self.slots_mut().iter_mut().zip(inputs).for_each(|(slot, &input)| *slot = [input]);
        self.evaluate(1)?;
        outputs.iter_mut().zip(self.outputs()).for_each(|(output, &[result])| *output = result);
        Ok(())
    }
}

impl<'a, const W: usize> Machine<'a, W> {
    /// Makes room for at least `slots` input slots, whether or not the tape reads them all.
    pub(crate) fn new(tape: &'a Tape, slots: usize) -> Self {
        let slots = slots.max(tape.slots());
        let mut registers = LaneVec::zeros(slots + tape.ops.len());
        let place = |reg: Reg| place(tape, slots, reg) as u32;
        let mut readers = vec![0; tape.ops.len()];
        let mut read = |reg: Reg| {
            readers[reg.0 as usize] += 1;
            reg
        };
        tape.ops.iter().for_each(|op| drop(op.map(&mut read)));
        tape.outputs.iter().for_each(|&reg| _ = read(reg));

        let mut instructions: Vec<Option<Instruction>> = Vec::with_capacity(tape.ops.len());
        for (index, op) in tape.ops.iter().enumerate() {
            // A product that only this sum reads needs no instruction of its own.
            let mut absorb = |product: Reg, other: Reg, code: Code| match tape.ops[product.0 as usize] {
                Op::Binary(Binary::Mul, a, b) if readers[product.0 as usize] == 1 => {
                    instructions[product.0 as usize] = None;
                    Some((code, [place(a), place(b), place(other)]))
                }
                _ => None,
            };
            let decoded = match *op {
                Op::Input(_) => None,
                Op::Constant(bits) => {
                    registers[slots + index] = [f64::from_bits(bits); W];
                    None
                }
                Op::Unary(op, x) => Some((unary_code(op), [place(x), 0, 0])),
                Op::Binary(op, a, b) => match op {
                    Binary::Add => absorb(b, a, Code::MulAdd).or_else(|| absorb(a, b, Code::MulAdd)),
                    Binary::Sub => absorb(b, a, Code::SubMul).or_else(|| absorb(a, b, Code::MulSub)),
                    _ => None,
                }
                .or(Some((code(op), [place(a), place(b), 0]))),
                Op::Select(test, a, b) => Some((Code::Select, [place(test), place(a), place(b)])),
                Op::Call(..) => Some((Code::Call, [index as u32, 0, 0])),
                Op::Returned(call, result) => match tape.ops[call.0 as usize] {
                    Op::Call(number, _) => Some((Code::Returned, [number, result, 0])),
                    _ => None,
                },
            };
            let target = (slots + index) as u32;
            instructions.push(decoded.map(|(code, operands)| Instruction { code, target, operands }));
        }
        Self {
            tape,
            instructions: instructions.into_iter().flatten().collect(),
            registers,
            slots,
            outputs: tape.outputs.iter().map(|&reg| place(reg) as usize).collect(),
            arguments: Vec::new(),
            returned: tape.callbacks.iter().map(|callback| vec![0.0; W * callback.outputs()]).collect(),
        }
    }

    /// A machine that outlives its tape, which must call nothing.
    pub(crate) fn standalone(tape: &Tape, slots: usize) -> Self {
        static NO_CALLS: Tape = Tape { ops: Vec::new(), outputs: Vec::new(), callbacks: Vec::new() };
        let Machine { instructions, registers, slots, outputs, arguments, returned, .. } = Machine::new(tape, slots);
        Self { tape: &NO_CALLS, instructions, registers, slots, outputs, arguments, returned }
    }

    /// The input slots. They keep their values from one evaluation to the next.
    #[inline(always)]
    pub(crate) fn slots_mut(&mut self) -> &mut [[f64; W]] {
        &mut self.registers[..self.slots]
    }

    /// The results of the last evaluation.
    #[inline(always)]
    pub(crate) fn outputs(&self) -> impl Iterator<Item = &[f64; W]> {
        self.outputs.iter().map(|&place| &self.registers[place])
    }

    /// Evaluates the first `lanes` samples. What the other lanes hold afterwards means nothing.
    #[inline(always)]
    pub(crate) fn evaluate(&mut self, lanes: usize) -> Result<()> {
        let lanes = if W == 1 { 1 } else { lanes.min(W) };
        let registers = &mut self.registers[..];
        for instruction in &self.instructions {
            let (operands, target) =
                (instruction.operands.map(|operand| operand as usize), instruction.target as usize);
            let operand = |index: usize| &registers[operands[index]];
            let two = |op: Binary| lanewise(operand(0), operand(1), op);
            // Each arm stores its own result, which would otherwise pass through the stack.
            match instruction.code {
                Code::Add => registers[target] = two(Binary::Add),
                Code::Sub => registers[target] = two(Binary::Sub),
                Code::Mul => registers[target] = two(Binary::Mul),
                Code::Div => registers[target] = two(Binary::Div),
                Code::Min => registers[target] = two(Binary::Min),
                Code::Max => registers[target] = two(Binary::Max),
                Code::Less => registers[target] = two(Binary::Less),
                Code::LessOrEqual => registers[target] = two(Binary::LessOrEqual),
                Code::Equal => registers[target] = two(Binary::Equal),
                Code::NotEqual => registers[target] = two(Binary::NotEqual),
                Code::And => registers[target] = two(Binary::And),
                Code::Neg => registers[target] = each_lane(operand(0), Unary::Neg),
                Code::Abs => registers[target] = each_lane(operand(0), Unary::Abs),
                Code::Sqrt => registers[target] = each_lane(operand(0), Unary::Sqrt),
                Code::Floor => registers[target] = each_lane(operand(0), Unary::Floor),
                Code::MulAdd => registers[target] = lanewise(&two(Binary::Mul), operand(2), Binary::Add),
                Code::MulSub => registers[target] = lanewise(&two(Binary::Mul), operand(2), Binary::Sub),
                Code::SubMul => registers[target] = lanewise(operand(2), &two(Binary::Mul), Binary::Sub),
                Code::Select => {
                    let (test, yes, no) = (*operand(0), *operand(1), *operand(2));
                    registers[target] =
                        std::array::from_fn(|lane| if test[lane] != 0.0 { yes[lane] } else { no[lane] });
                }
                Code::Unary(op) => {
                    registers[target] = *operand(0);
                    registers[target][..lanes].iter_mut().for_each(|x| *x = op.apply(*x));
                }
                Code::Binary(op) => {
                    let (a, b) = (*operand(0), *operand(1));
                    (0..lanes).for_each(|lane| registers[target][lane] = op.apply(a[lane], b[lane]));
                }
                Code::Call => {
                    let op = &self.tape.ops[operands[0]];
                    call(self.tape, op, self.slots, registers, lanes, &mut self.arguments, &mut self.returned)?;
                }
                Code::Returned => {
                    let returned = &self.returned[operands[0]];
                    registers[target] = std::array::from_fn(|lane| returned[lane * (returned.len() / W) + operands[1]]);
                }
            }
        }
        Ok(())
    }
}

/// Where a register's value is kept.
fn place(tape: &Tape, slots: usize, reg: Reg) -> usize {
    if let Op::Input(slot) = tape.ops[reg.0 as usize] { slot as usize } else { slots + reg.0 as usize }
}

fn code(op: Binary) -> Code {
    match op {
        Binary::Add => Code::Add,
        Binary::Sub => Code::Sub,
        Binary::Mul => Code::Mul,
        Binary::Div => Code::Div,
        Binary::Min => Code::Min,
        Binary::Max => Code::Max,
        Binary::Less => Code::Less,
        Binary::LessOrEqual => Code::LessOrEqual,
        Binary::Equal => Code::Equal,
        Binary::NotEqual => Code::NotEqual,
        Binary::And => Code::And,
        other => Code::Binary(other),
    }
}

fn unary_code(op: Unary) -> Code {
    match op {
        Unary::Neg => Code::Neg,
        Unary::Abs => Code::Abs,
        Unary::Sqrt => Code::Sqrt,
        Unary::Floor => Code::Floor,
        other => Code::Unary(other),
    }
}

#[inline(always)]
fn each_lane<const W: usize>(x: &[f64; W], op: Unary) -> [f64; W] {
    let mut result = [0.0; W];
    for lane in 0..W {
        result[lane] = op.apply(x[lane]);
    }
    result
}

#[inline(always)]
fn lanewise<const W: usize>(a: &[f64; W], b: &[f64; W], op: Binary) -> [f64; W] {
    let mut result = [0.0; W];
    for lane in 0..W {
        result[lane] = op.apply(a[lane], b[lane]);
    }
    result
}

#[inline(never)]
fn call<const W: usize>(
    tape: &Tape,
    op: &Op,
    slots: usize,
    registers: &[[f64; W]],
    lanes: usize,
    arguments: &mut Vec<f64>,
    returned: &mut [Vec<f64>],
) -> Result<()> {
    let Op::Call(number, operands) = op else { return Ok(()) };
    let (callback, returned) = (&tape.callbacks[*number as usize], &mut returned[*number as usize]);
    let count = returned.len() / W;
    (0..lanes).try_for_each(|lane| {
        arguments.clear();
        arguments.extend(operands.iter().map(|&reg| registers[place(tape, slots, reg)][lane]));
        callback.call(arguments, &mut returned[lane * count..][..count])
    })
}
