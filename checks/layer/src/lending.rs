//! What each wrapper does about memory: it records which bytes a call concerns, and keeps the
//! [`Loans`](crate::loans::Loans) up to date.

use crate::geometry::{Region, Shape};
use crate::loans::{Enqueued, Object, Point};
use crate::peek::{self, WORD};
use crate::sampling::{Watch, checksum};
use crate::session::Session;
use crate::table::{Enqueue, Owner, Part};
use crate::wire::{BodyWriter, Field};

pub(crate) const USE_HOST_PTR: usize = 1 << 3;
pub(crate) const OUT_OF_ORDER: u64 = 1;
const QUEUE_PROPERTIES: u64 = 0x1093;
pub(crate) const EXECUTION_STATUS: u32 = 0x11d3;
/// Less than this is hardly ever unmapped.
const PAGE: usize = 4096;

/// What is kept from a call's entry until its return.
pub(crate) enum Lending {
    Nothing,
    Command(Vec<Watch>),
    Object(Object),
    Finish(Point),
}

impl Part {
    /// Adds the fields to a call's entry.
    #[inline(always)]
    pub(crate) fn describe(
        &self,
        session: &Session,
        args: &[usize],
        entry: &mut BodyWriter,
    ) -> Lending {
        match *self {
            Part::Enqueue(ref enqueue) => Lending::Command(enqueue.describe(session, args, entry)),
            Part::Finish => Lending::Finish(session.loans.end_of(args[0])),
            Part::MakeBuffer { flags } => {
                let bytes = Region::run(0, args[flags + 1]);
                let watch = describe_object(session, bytes, args[flags], args[flags + 2], entry);
                Lending::Object(Object { watch, ..Object::default() })
            }
            Part::MakeSubBuffer => {
                if let Some([origin, size]) = peek::words(args[3]) {
                    Region::run(origin, size).write(Field::Object, entry);
                }
                Lending::Object(known(session, args[0]))
            }
            Part::MakeImage { flags, sizes } => {
                describe_image(session, &args[flags..], sizes, entry)
            }
            _ => Lending::Nothing,
        }
    }

    #[inline(always)]
    pub(crate) fn waits(&self, args: &[usize]) -> bool {
        match self {
            Part::Enqueue(enqueue) => enqueue.blocks(args),
            _ => matches!(self, Part::Finish | Part::Wait),
        }
    }

    /// Adds to the return of an image's map the addresses, which depend on the driver's pitches.
    #[inline(always)]
    pub(crate) fn describe_mapping(
        &self,
        session: &Session,
        args: &[usize],
        start: usize,
        entry: &mut BodyWriter,
    ) {
        if let Part::Enqueue(Enqueue { operands: [operand], .. }) = self
            && let Some(region) =
                operand.layout.mapped(args, start, |image| known(session, image).shape)
        {
            region.write(Field::Host, entry);
        }
    }

    /// The call's entry has been written, and the driver is about to get the call.
    #[inline(always)]
    pub(crate) fn before(&self, session: &Session, args: &[usize], lending: &mut Lending) {
        let loans = &session.loans;
        match (self, lending) {
            (Part::Enqueue(enqueue), Lending::Command(watches)) => {
                enqueue.watch_objects(session, args, watches);
                if enqueue.blocks(args) && loans.has_commands() {
                    loans.look_at_large(session);
                }
            }
            (Part::Flush | Part::Finish | Part::Wait, _) if loans.has_commands() => {
                loans.look_at_large(session);
            }
            (Part::ReleaseQueue, _) if loans.has_commands() => {
                loans.look_at_newest(session, args[0])
            }
            // Once the driver has the call, another object may get the handle.
            (Part::ReleaseMemory, _) => {
                if let Some(watch) = loans.release_object(args[0]).and_then(|object| object.watch) {
                    watch.check_mapped(session);
                }
            }
            _ => {}
        }
    }

    /// The call has succeeded, and its return is about to be written.
    #[inline(always)]
    pub(crate) fn after(&self, session: &Session, args: &[usize], result: usize, lending: Lending) {
        let loans = &session.loans;
        match (self, lending) {
            (Part::Enqueue(enqueue), Lending::Command(watches))
                if loans.has_commands() || !watches.is_empty() =>
            {
                enqueue.add(session, args, watches);
            }
            (_, Lending::Object(object)) if object.shape.is_some() || object.watch.is_some() => {
                loans.add_object(result, Object { references: 1, ..object });
            }
            (&Part::MakeQueue { has_properties }, _) => {
                loans.add_queue(result, queue_flags(args[2], has_properties) & OUT_OF_ORDER != 0);
            }
            (Part::RetainMemory | Part::SetArgument | Part::MakeKernel, _) => {
                self.update_objects(session, args, result);
            }
            _ if !loans.has_commands() => {}
            (_, Lending::Finish(end)) => loans.learn_of(session, end),
            (Part::Wait, _) => loans.learn_of_events(session, &peek::list(args, 1)),
            (Part::AskTimes, _) => loans.learn_of_events(session, &args[..1]),
            (Part::AskStatus, _)
                if args[1] as u32 == EXECUTION_STATUS
                    && peek::number(args[3]).is_some_and(|status| status as i32 <= 0) =>
            {
                loans.learn_of_events(session, &args[..1]);
            }
            _ => {}
        }
    }

    #[inline]
    fn update_objects(&self, session: &Session, args: &[usize], result: usize) {
        let Some(mut objects) = session.loans.objects() else { return };
        match self {
            Part::RetainMemory => {
                objects.by_handle.entry(args[0]).and_modify(|object| object.references += 1);
            }
            Part::SetArgument => {
                let value = (args[2] == WORD).then(|| peek::word(args[3])).flatten();
                let is_watched = |value: &usize| {
                    objects.by_handle.get(value).is_some_and(|object| object.watch.is_some())
                };
                match (value.filter(is_watched), (args[0], args[1] as u32)) {
                    (Some(value), key) => objects.arguments.insert(key, value),
                    (None, key) => objects.arguments.remove(&key),
                };
            }
            // The new kernel may have an old one's address.
            _ => {
                while let Some((&key, _)) =
                    objects.arguments.range((result, 0)..=(result, u32::MAX)).next()
                {
                    objects.arguments.remove(&key);
                }
            }
        }
    }
}

impl Enqueue {
    #[inline]
    pub(crate) fn blocks(&self, args: &[usize]) -> bool {
        self.blocking.is_some_and(|at| args[at] as u32 != 0)
    }

    /// Gives the memory that the command borrows beyond the call.
    #[inline]
    fn describe(&self, session: &Session, args: &[usize], entry: &mut BodyWriter) -> Vec<Watch> {
        let (mut watches, mut loan) = (Vec::new(), None);
        if let Some(at) = self.mapping.filter(|_| session.loans.has_commands()) {
            session.loans.look_before_unmap(session, args[0], args[at]);
        }
        for (operand, field) in self.operands.iter().zip([Field::First, Field::Second]) {
            let Some(region) = operand.layout.region(args, |image| known(session, image).shape)
            else {
                continue;
            };
            region.write(field, entry);
            if operand.owner == Owner::Destination && session.loans.has_commands() {
                session.loans.look_before_overwrite(session, args[0], region);
            }
            if matches!(operand.owner, Owner::Source | Owner::Destination) && !self.blocks(args) {
                let loan = *loan.get_or_insert_with(|| session.loans.next_number());
                if region.size() >= PAGE {
                    session.need_witness();
                }
                let sum = (operand.owner == Owner::Source).then(|| checksum(session, region));
                watches.push(Watch { loan, region, sum: sum.flatten() });
            }
        }
        if let Some(loan) = loan {
            entry.field(Field::Loan, &[loan.into()]);
        }
        watches
    }

    /// Adds the memory under the command's objects, after a look at it.
    #[inline]
    fn watch_objects(&self, session: &Session, args: &[usize], watches: &mut Vec<Watch>) {
        let Some(objects) = session.loans.objects() else { return };
        let operands = self.operands.iter().filter_map(|operand| match operand.owner {
            Owner::Object(at) => Some(args[at]),
            _ => None,
        });
        let kernel = self.kernel.map(|at| args[at]).into_iter();
        let arguments =
            kernel.flat_map(|kernel| objects.arguments.range((kernel, 0)..=(kernel, u32::MAX)));
        let handles = operands.chain(arguments.map(|(_, &handle)| handle));
        let found: Vec<Watch> =
            handles.filter_map(|handle| objects.by_handle.get(&handle)?.watch).collect();
        drop(objects);
        watches.extend(found.into_iter().filter(|watch| watch.check_mapped(session)));
    }

    fn add(&self, session: &Session, args: &[usize], watches: Vec<Watch>) {
        let wait_list = self.wait_list.map_or(Vec::new(), |at| peek::list(args, at));
        let command = Enqueued {
            queue: args[0],
            watches,
            event: self.event.and_then(|at| peek::word(args[at])),
            waits_for_all: self.is_marker && wait_list.is_empty(),
            is_barrier: self.is_barrier,
            wait_list,
        };
        let point = session.loans.add_command(session, command);
        if self.blocks(args) {
            session.loans.learn_of(session, point);
        }
    }
}

/// The flags of a new queue, from an argument that is those or else a list of properties.
pub(crate) fn queue_flags(properties: usize, is_list: bool) -> u64 {
    if !is_list {
        return properties as u64;
    }
    let (words, _) =
        peek::terminated(properties, 2 * WORD, &[0; WORD]).unwrap_or_default().as_chunks();
    let mut pairs = words.chunks_exact(2).map(|pair| [pair[0], pair[1]].map(u64::from_ne_bytes));
    pairs.find(|pair| pair[0] == QUEUE_PROPERTIES).map_or(0, |pair| pair[1])
}

fn known(session: &Session, handle: usize) -> Object {
    session.loans.objects().and_then(|all| all.by_handle.get(&handle).copied()).unwrap_or_default()
}

#[inline]
fn describe_object(
    session: &Session,
    bytes: Region,
    flags: usize,
    host: usize,
    entry: &mut BodyWriter,
) -> Option<Watch> {
    bytes.write(Field::Object, entry);
    let region = Region { start: host, ..bytes };
    (flags & USE_HOST_PTR != 0 && host != 0).then(|| region.last_byte())??;
    if region.size() >= PAGE {
        session.need_witness();
    }
    let loan = session.loans.next_number();
    region.write(Field::Host, entry);
    entry.field(Field::Loan, &[loan.into()]);
    Some(Watch { loan, region, sum: None })
}

/// A new image's shape and bytes, and the memory object that it is made from or 0. `args` begin
/// with the flags and the format.
pub(crate) fn image_of(args: &[usize], sizes: Option<usize>) -> (Option<(Shape, Region)>, usize) {
    let (format, description) =
        (args[1], sizes.is_none().then(|| peek::words::<9>(args[2])).flatten());
    let made = match (description, sizes) {
        (Some([first @ .., _]), _) => Shape::described(format, first),
        (_, Some(2)) => Shape::new(format, [args[2], args[3], 1], [args[4], 0]),
        (_, Some(_)) => Shape::new(format, [args[2], args[3], args[4]], [args[5], args[6]]),
        _ => None,
    };
    (made, description.map_or(0, |[.., source]| source))
}

/// `args` begin with the flags, and end with the host's memory and the code.
fn describe_image(
    session: &Session,
    args: &[usize],
    sizes: Option<usize>,
    entry: &mut BodyWriter,
) -> Lending {
    let (Some((shape, bytes)), source) = image_of(args, sizes) else { return Lending::Nothing };
    let source = known(session, source);
    let watch = describe_object(session, bytes, args[0], args[args.len() - 2], entry);
    let (shape, watch) = (source.shape.or(Some(shape)), watch.or(source.watch));
    Lending::Object(Object { references: 1, shape, watch })
}
