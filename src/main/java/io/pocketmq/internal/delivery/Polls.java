package io.pocketmq.internal.delivery;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.LiveGroup;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.SkippedOffsets;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a pull member does to its lanes. It takes no leases: it reads by the cursor, and a lane cannot move to another
 * member while it has polled messages that are not committed. An instance serves one call, under the group's lock.
 */
public final class Polls {
    private final Store store;
    private final LiveGroup group;
    private final Ledger ledger;
    private final Sources sources;
    private final Holder holder;

    Polls(Store store, LiveGroup group, Ledger ledger, Sources sources, Holder holder) {
        this.store = store;
        this.group = group;
        this.ledger = ledger;
        this.sources = sources;
        this.holder = holder;
    }

    /** Lets the lanes of members that have closed move on. What they had polled comes again. */
    static void forgetClosed(Sources sources, LiveGroup group) {
        if (sources.polled().isEmpty()) {
            return;
        }
        sources.rewind(sources.polled().keySet().stream()
                .filter(source -> {
                    Member owner = group.ownerOf(source.lane().queue());
                    return owner == null || owner.isClosed();
                })
                .toList());
    }

    /** Returns the next messages, after a bounded search. If there may be more to find, the member's seat is woken. */
    public List<StoredMessage> poll(int max, Set<MessageQueue> paused) {
        List<StoredMessage> messages = new ArrayList<>();
        RuntimeException unreadable;
        boolean whole = false;
        try {
            unreadable = holder.isActive() && group.isOpen() ? read(max, paused, messages) : null;
            ledger.flush();
            sources.openBarriers();
            whole = true;
        } finally {
            if (!whole) {
                // The caller never sees these messages, so its next commit must not cover them.
                sources.markDamaged();
            }
        }
        if (unreadable != null && messages.isEmpty()) {
            throw unreadable;
        }
        return Collections.unmodifiableList(messages);
    }

    /** Reads each lane in turn, and returns why one could not be read, if one could not. */
    private @Nullable RuntimeException read(int max, Set<MessageQueue> paused, List<StoredMessage> messages) {
        Rota rota = sources.rota(holder.seat());
        RuntimeException unreadable = null;
        long bytesLeft = holder.spec().prefetchBytes();
        long passedOver = 0;
        for (int turns = rota.size();
                turns > 0 && messages.size() < max && bytesLeft > 0 && passedOver < Dispatcher.EFFORT;
                turns--) {
            LeaseSource source = rota.first();
            if (source == null) {
                break;
            }
            rota.remove(source);
            LaneCursor cursor = source.cursor();
            if (paused.contains(source.lane().queue().name)) {
                continue;
            }
            try {
                while (cursor.isOpen()
                        && messages.size() < max
                        && bytesLeft > 0
                        && passedOver < Dispatcher.EFFORT
                        && cursor.readLimit() > cursor.next()) {
                    long from = cursor.next();
                    List<StoredMessage> read = read(source, max - messages.size(), bytesLeft);
                    messages.addAll(read);
                    bytesLeft -= read.stream()
                            .mapToLong(message -> ApiAccess.payload(message).length())
                            .sum();
                    passedOver += read.isEmpty() ? cursor.next() - from : 0;
                }
            } catch (PocketMQException | IllegalStateException e) {
                unreadable = source.lane().queue().topic.isDeleted() || !holder.isActive() ? unreadable : e;
            }
            sources.offer(source, holder.seat(), false);
        }
        if (rota.size() > 0 && unreadable == null) {
            holder.seat().wake();
        }
        return unreadable;
    }

    private List<StoredMessage> read(LeaseSource source, int max, long maxBytes) {
        LaneCursor cursor = source.cursor();
        long to = cursor.readLimit();
        QueueReader.Slice slice =
                store.reader().read(source.lane().queue(), cursor.next(), to, cursor.filter(), max, maxBytes);
        long from = cursor.next() + slice.expired();
        List<StoredMessage> messages = new ArrayList<>(slice.messages().size());
        for (StoredMessage message : slice.messages()) {
            if (cursor.hasExpired(message)) {
                cursor.passOver(message.offset());
            } else {
                messages.add(message);
            }
        }
        if (messages.isEmpty() && !sources.polled().containsKey(source)) {
            // Offsets that were passed over need no commit, unless a message before them does.
            ledger.gather(cursor, from, slice.nextOffset(), 0);
        } else {
            sources.polled().computeIfAbsent(source, key -> new Ranges()).add(from, slice.nextOffset());
        }
        cursor.moveTo(slice.nextOffset());
        return messages;
    }

    private List<LeaseSource> polledByMember() {
        return sources.polled().keySet().stream()
                .filter(source -> source.lane().owner() == holder.seat())
                .toList();
    }

    /**
     * Acknowledges everything that the member has polled. Nothing changes until the batch is written, so a commit that
     * is refused can be repeated or rewound.
     */
    public void commit() {
        List<LeaseSource> own = polledByMember();
        Map<LaneCursor, Ranges> offsets = new LinkedHashMap<>();
        own.forEach(source -> offsets.put(source.cursor(), sources.polled().get(source)));
        ledger.commit(offsets);
        own.forEach(sources.polled()::remove);
        own.forEach(source -> sources.offer(source, null, false));
        sources.openBarriers();
    }

    /** Goes back to the last commit, in the queues that pass a test. */
    public void rewind(Predicate<MessageQueue> queues) {
        List<LeaseSource> some = polledByMember().stream()
                .filter(source -> queues.test(source.lane().queue().name))
                .toList();
        sources.rewind(some);
        some.forEach(source -> sources.offer(source, null, false));
    }

    public void assign(Set<MessageQueue> queues) {
        group.choose(holder.seat(), queues);
        rewind(queue -> !queues.contains(queue));
        sources.catchUp();
    }

    public void seek(QueueState queue, long offset) {
        Progress progress = group.state().progress(queue);
        LeaseSource source = sources.of(progress);
        if (progress == null || source == null || source.lane().owner() != holder.seat()) {
            throw new IllegalStateException("Member " + holder.member().id() + " of group "
                    + holder.spec().group() + " does not own " + queue.name);
        }
        store.update(WriteKind.FINISH, batch -> {
            Checks.between("offset in " + queue.name, offset, queue.min(), queue.visibleEnd());
            if (!queue.topic.isDeleted()) {
                Records.reset(batch, group.state().id, queue, offset, offset > progress.committed());
                SkippedOffsets.forgetFrom(batch, store.state(), group.state(), queue, offset);
            }
        });
        sources.catchUp();
    }

    /** Looks again at a queue that was paused. */
    public void resume(MessageQueue queue) {
        Topic topic = store.state().topic(queue.topic());
        sources.offer(topic == null ? null : group.state().progress(topic.id, queue.id()));
    }
}
