//! What each fault does. Every method gives the right answer unless its fault is planted.

use super::FabricFault::{self, *};
use crate::fabric::address_vector::AddressVector;
use crate::fabric::counter::Counter;
use crate::fabric::decisions::Decisions;
use crate::fabric::endpoint::{Endpoint, Life, Progress};
use crate::fabric::matching::{Message, Pattern, Receive};
use crate::fabric::reporting::Request;
use crate::{Correct, Guard, Primitives, RawHandle};
use std::collections::{BTreeMap, VecDeque};
use tenure_api::{Call, Code, Completion, Direction, Effect, Id, MIN_MULTI_RECV, Param, Payload};

impl Decisions for Option<FabricFault> {
    fn mixes_kinds(&self) -> bool {
        *self == Some(KindsMix) || Correct.mixes_kinds()
    }

    fn tags_agree(&self, pattern: Pattern, tag: u64) -> bool {
        match self {
            Some(TagsCutShort) => (pattern.tag ^ tag) as u32 & !pattern.ignore as u32 == 0,
            Some(MaskAppliedToOneSide) => pattern.tag == tag & !pattern.ignore,
            _ => Correct.tags_agree(pattern, tag),
        }
    }

    fn filters_sources(&self, is_directed: bool) -> bool {
        *self == Some(SourceAlwaysFilters) || Correct.filters_sources(is_directed)
    }

    fn is_from<P: Primitives>(
        &self,
        wanted: RawHandle,
        sender: RawHandle,
        peers: &AddressVector<P>,
    ) -> bool {
        match self {
            Some(StrangerFitsDirected) if peers.find(sender).is_none() => true,
            _ => Correct.is_from(wanted, sender, peers),
        }
    }

    fn choose_receive(
        &self,
        posted: &VecDeque<Receive>,
        fits: impl Fn(&Receive) -> bool,
    ) -> Option<usize> {
        let first = |is_directed| {
            posted.iter().position(|receive| receive.from.is_some() == is_directed && fits(receive))
        };
        match self {
            Some(DirectedOvertakesWildcard) => first(true).or(first(false)),
            Some(ListHeadTakenForReceive) if first(true).and(first(false)).is_some() => {
                Some(posted.len())
            }
            Some(NewestReceiveFirst) => posted.iter().rposition(fits),
            _ => Correct.choose_receive(posted, fits),
        }
    }

    fn take_message<P: Primitives>(
        &self,
        unexpected: &mut VecDeque<Message<P>>,
        fits: impl Fn(&Message<P>) -> bool,
    ) -> Option<Message<P>> {
        match self {
            Some(NewestMessageFirst) => unexpected.remove(unexpected.iter().rposition(fits)?),
            Some(UnexpectedNotSearched) => None,
            Some(UnexpectedKept) => unexpected.iter().find(|message| fits(message)).cloned(),
            _ => Correct.take_message(unexpected, fits),
        }
    }

    fn add_receive<P: Primitives>(
        &self,
        endpoint: &Endpoint<P>,
        life: Guard<'_, P, Life<P>>,
        receive: Receive,
    ) -> Result<(), Code> {
        match self {
            Some(PostRacesArrival) => {
                drop(life);
                Correct.add_receive(endpoint, endpoint.lock(), receive)
            }
            _ => Correct.add_receive(endpoint, life, receive),
        }
    }

    fn buffered(&self, contents: Payload<Id>) -> Payload<Id> {
        match self {
            Some(UnexpectedNotCopied) => Payload::Corrupt,
            _ => Correct.buffered(contents),
        }
    }

    fn buffered_data(&self, data: Option<u64>) -> Option<u64> {
        match self {
            Some(UnexpectedLosesData) => None,
            _ => Correct.buffered_data(data),
        }
    }

    fn total_length(&self, post: &Call<RawHandle>) -> u64 {
        match self {
            Some(FirstPieceOnly) => {
                Correct.total_length(post) / post.number(Param::IovCount).unwrap_or(1).max(1) as u64
            }
            _ => Correct.total_length(post),
        }
    }

    fn sent(&self, send: &Call<RawHandle>) -> Payload<Id> {
        match self {
            Some(InjectNotCopied) if send.injects() => Payload::Corrupt,
            _ => Correct.sent(send),
        }
    }

    fn is_silent(&self, post: &Call<RawHandle>, is_selective: bool, asks_by_default: bool) -> bool {
        match self {
            Some(InjectCompletes) if post.function.has(Effect::Injects) => false,
            Some(InjectFlagSilences) if post.injects() => true,
            Some(SelectiveIgnored) => Correct.is_silent(post, false, asks_by_default),
            Some(DefaultFlagsIgnored) => Correct.is_silent(post, is_selective, false),
            _ => Correct.is_silent(post, is_selective, asks_by_default),
        }
    }

    fn peeked_pattern(&self, pattern: Pattern) -> Pattern {
        match self {
            Some(PeekIgnoresMask) => Pattern { ignore: 0, ..pattern },
            _ => Correct.peeked_pattern(pattern),
        }
    }

    fn peeked_length(&self, length: u64) -> u64 {
        match self {
            Some(PeekReportsNoLength) => 0,
            _ => Correct.peeked_length(length),
        }
    }

    fn peeked_data(&self, data: Option<u64>) -> Option<u64> {
        match self {
            Some(PeekOmitsData) => None,
            _ => Correct.peeked_data(data),
        }
    }

    fn reports_miss(&self) -> bool {
        *self != Some(MissIsSilent) && Correct.reports_miss()
    }

    fn reserve<P: Primitives>(
        &self,
        endpoint: &Endpoint<P>,
        mut life: Guard<'_, P, Life<P>>,
        peek: RawHandle,
        place: usize,
    ) -> Result<(), Code> {
        if !matches!(self, Some(ReservedStaysUnexpected | ReserveRacesReceive)) {
            return Correct.reserve(endpoint, life, peek, place);
        }
        let active = life.active()?;
        let message = active.unexpected[place].clone();
        let contents = message.contents;
        active.reserved.insert(peek, message);
        drop(life);
        if *self == Some(ReserveRacesReceive) {
            endpoint.lock().active()?.unexpected.retain(|other| other.contents != contents);
        }
        Ok(())
    }

    fn take_claimed<P: Primitives>(
        &self,
        reserved: &mut BTreeMap<RawHandle, Message<P>>,
        peek: RawHandle,
    ) -> Option<Message<P>> {
        match self {
            Some(ClaimTakesOldest) => reserved.pop_first().map(|(_, message)| message),
            _ => Correct.take_claimed(reserved, peek),
        }
    }

    fn take_discarded<P: Primitives>(
        &self,
        unexpected: &mut VecDeque<Message<P>>,
        place: usize,
    ) -> Option<Message<P>> {
        match self {
            Some(DiscardedKept) => unexpected.get(place).cloned(),
            _ => Correct.take_discarded(unexpected, place),
        }
    }

    fn acknowledges_discarded(&self) -> bool {
        *self != Some(DiscardNotAcknowledged) && Correct.acknowledges_discarded()
    }

    fn accepted_minimum(&self, minimum: u64) -> u64 {
        match self {
            Some(MinimumIgnored) => MIN_MULTI_RECV.into(),
            _ => Correct.accepted_minimum(minimum),
        }
    }

    fn searches_after(&self, taken: usize) -> bool {
        match self {
            Some(BufferTakesOneUnexpected) => taken == 0,
            _ => Correct.searches_after(taken),
        }
    }

    fn place_of_kept(&self, place: usize, others: usize) -> usize {
        match self {
            Some(BufferLosesItsPlace) => others,
            _ => Correct.place_of_kept(place, others),
        }
    }

    fn reported_offset(&self, offset: u64) -> u64 {
        match self {
            Some(OffsetAlwaysZero) => 0,
            _ => Correct.reported_offset(offset),
        }
    }

    fn is_full(&self, room: u64, minimum: u64, waiting: Option<u64>) -> bool {
        match self {
            Some(ReleasedAtMinimum) => room <= minimum,
            Some(BufferPassedOver) => room < minimum.max(waiting.unwrap_or(0)),
            _ => Correct.is_full(room, minimum, waiting),
        }
    }

    fn promises_more(&self, has_more: bool) -> bool {
        match self {
            Some(EveryEntryReleases) => false,
            Some(ReleaseNotFlagged) => true,
            _ => Correct.promises_more(has_more),
        }
    }

    fn counts(&self, request: &Request) -> usize {
        match self {
            Some(SilentNotCounted) if request.is_silent => 0,
            Some(EntryCountsAgain) if !request.is_silent => 2,
            _ => Correct.counts(request),
        }
    }

    fn increment<P: Primitives>(&self, counter: &Counter<P>) {
        match self {
            Some(CountRacesCount) => {
                let seen = counter.lock().successes;
                counter.lock().successes = seen + 1;
            }
            _ => Correct.increment(counter),
        }
    }

    fn has_reached(&self, count: i32, threshold: i32) -> bool {
        match self {
            Some(WaitEndsOneEarly) => count + 1 >= threshold,
            _ => Correct.has_reached(count, threshold),
        }
    }

    fn place_of_entry(&self, entry: &Completion<RawHandle, Id>, entries: usize) -> usize {
        match self {
            Some(ReleaseOvertakes) if entry.offset.is_some() && !entry.more => 0,
            _ => Correct.place_of_entry(entry, entries),
        }
    }

    fn half_for_sends(&self) -> Direction {
        match self {
            Some(SendsUseReceiveQueue) => Direction::Receive,
            _ => Correct.half_for_sends(),
        }
    }

    fn reported_data(&self, data: Option<u64>) -> Option<u64> {
        match self {
            Some(DataCutShort) => data.map(|data| (data as u32).into()),
            Some(DataAlwaysFlagged) => data.or(Some(0)),
            _ => Correct.reported_data(data),
        }
    }

    fn reported_tag(&self, pattern: Option<Pattern>, sent: Option<u64>) -> Option<u64> {
        match self {
            Some(ReceivesOwnTagReported) => pattern.map(|pattern| pattern.tag),
            _ => Correct.reported_tag(pattern, sent),
        }
    }

    fn reported_source<P: Primitives>(
        &self,
        sender: RawHandle,
        peers: &AddressVector<P>,
    ) -> RawHandle {
        let wrong = match self {
            Some(SourceAlwaysFirst) => peers.first(),
            Some(StrangerReportedAsFirst) if peers.find(sender).is_none() => peers.first(),
            _ => None,
        };
        wrong.unwrap_or_else(|| Correct.reported_source(sender, peers))
    }

    fn is_truncated(&self, length: u64, capacity: u64) -> bool {
        match self {
            Some(ExactFitTruncated) => length >= capacity,
            Some(WholeLengthReported) => false,
            _ => Correct.is_truncated(length, capacity),
        }
    }

    fn reported_length(&self, length: u64, capacity: u64) -> u64 {
        match self {
            Some(WholeLengthReported) => length,
            _ => Correct.reported_length(length, capacity),
        }
    }

    fn reported_overflow(&self, length: u64, capacity: u64) -> u64 {
        match self {
            Some(OverflowLeftZero) => 0,
            _ => Correct.reported_overflow(length, capacity),
        }
    }

    fn error_field(&self, error: Code) -> Code {
        match self {
            Some(NegativeError) => -error,
            _ => Correct.error_field(error),
        }
    }

    fn take_cancelled(
        &self,
        posted: &mut VecDeque<Receive>,
        operation: RawHandle,
    ) -> Option<Receive> {
        match self {
            Some(CancelledStaysPosted) => {
                posted.iter().find(|receive| receive.operation == operation).cloned()
            }
            Some(CancelTakesNewest) => posted.pop_back(),
            _ => Correct.take_cancelled(posted, operation),
        }
    }

    fn reports_cancel(&self) -> bool {
        *self != Some(CancelIsSilent) && Correct.reports_cancel()
    }

    fn status_of_discarded(&self) -> Option<Code> {
        match self {
            Some(CloseCancelsReceives) => Some(Code::FI_ECANCELED),
            _ => Correct.status_of_discarded(),
        }
    }

    fn is_busy(&self, users: usize) -> bool {
        *self != Some(UsersNotCounted) && Correct.is_busy(users)
    }

    fn checks_before_tearing_down(&self) -> bool {
        *self != Some(RefusedCloseTearsDown) && Correct.checks_before_tearing_down()
    }

    fn has_progress_thread(&self, progress: Progress) -> bool {
        *self != Some(AutomaticNeedsPolling) && Correct.has_progress_thread(progress)
    }

    fn traffic_wakes_readers(&self) -> bool {
        *self != Some(LostWakeUp) && Correct.traffic_wakes_readers()
    }

    fn traffic_wakes_counters(&self) -> bool {
        *self != Some(CounterSleepsThroughTraffic) && Correct.traffic_wakes_counters()
    }

    fn arrival_wakes_peeks(&self) -> bool {
        *self != Some(ArrivalMissesPeek) && Correct.arrival_wakes_peeks()
    }

    fn packets_per_visit(&self, waiting: usize) -> usize {
        match self {
            Some(OnePacketPerVisit) => 1,
            _ => Correct.packets_per_visit(waiting),
        }
    }

    fn acknowledges(&self) -> bool {
        *self != Some(NoAcknowledgement) && Correct.acknowledges()
    }
}
