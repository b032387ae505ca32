package io.pocketmq.internal.member;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.delivery.Commons;
import io.pocketmq.internal.delivery.HoldExpiry;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.produce.MessageStager;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.produce.TransactionManager;
import io.pocketmq.internal.run.FanOut;
import io.pocketmq.internal.spec.AbstractConsumerBuilder;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The consuming side of one store, for the engine and for the operator's calls. Thread-safe. */
public final class Consumers {
    private final Store store;
    private final HoldExpiry holdExpiry;
    private final Registry registry;
    private final MemberContext context;

    public Consumers(
            Store store,
            Topics topics,
            MessageStager stager,
            TransactionManager transactions,
            ConsumerSettings settings) {
        this.store = store;
        Commons commons = Commons.of(store, stager, settings.offsetBytes());
        this.holdExpiry = commons.holdExpiry();
        this.registry = new Registry(commons, settings.closeNanos());
        this.context = new MemberContext(store, topics, stager, transactions, settings, registry);
    }

    /** Returns whether a group only keeps the place of a plain subscriber. */
    public static boolean isPlainSubscriber(Group group) {
        return Registry.isPlainSubscriber(group);
    }

    public ConsumerBuilder builder(String group) {
        store.checkOpen();
        return new MemberBuilder(context, group, Holder.Style.HANDLER);
    }

    /** Starts a subscriber that has no group of its own to keep: from now on, one message at a time, in send order. */
    public PushConsumer subscribe(String topic, MessageFilter filter, MessageHandler handler) {
        return new MemberBuilder(context, "subscriber", Holder.Style.SUBSCRIBER)
                .subscribe(topic, filter)
                .broadcast()
                .concurrency(1)
                .startFrom(StartPosition.latest())
                .start(handler);
    }

    /** Ends the retrying and parked messages whose time to live has run out, without waiting for the background. */
    public void expireHeld() {
        holdExpiry.passNow();
    }

    /** Hears that the store's state has changed. It takes no lock. */
    public void wakeAll() {
        holdExpiry.stateChanged();
        registry.wakeAll();
    }

    private @Nullable RunningGroup live(String name) {
        return registry.live(store.state().group(name));
    }

    /** Does something while a group has no member, and none can join. */
    public <T> T whileStopped(String group, String purpose, Supplier<T> work) {
        return registry.exclusively(() -> {
            registry.checkNotOutside(group, purpose);
            RunningGroup live = live(group);
            if (live != null && !live.holders().isEmpty()) {
                throw new IllegalStateException("Group " + group + " has the live members "
                        + live.holders().stream()
                                .map(holder -> holder.member().id())
                                .toList() + ": close them to "
                        + purpose);
            }
            return work.get();
        });
    }

    /** Does something while no call of a group runs and none can start: it has no member, or is switched off. */
    public <T> T whileIdle(Group group, String purpose, Supplier<T> work) {
        return registry.exclusively(() -> {
            registry.checkNotOutside(group.name, purpose);
            RunningGroup live = registry.live(group);
            if (live == null) {
                return work.get();
            }
            List<Holder> members = live.holders();
            boolean pulls = members.stream().anyMatch(holder -> holder.style() == Holder.Style.PULL);
            return live.dispatcher().supervise(supervision -> {
                if (pulls || (!members.isEmpty() && group.config().consumeEnabled())) {
                    throw new IllegalStateException("Group " + group.name + " has the live members "
                            + members.stream()
                                    .map(holder -> holder.member().id())
                                    .toList() + ": close them"
                            + (pulls ? "" : ", or switch the group off,") + " to " + purpose);
                } else if (supervision.hasLeases()) {
                    throw new IllegalStateException(
                            "A handler of group " + group.name + " is still running: let it return to " + purpose);
                }
                supervision.flush();
                return work.get();
            });
        });
    }

    /** Does something while no member of a group owns a queue. */
    public <T> T whileUnowned(String group, QueueState queue, Supplier<T> work) {
        return registry.exclusively(() -> {
            registry.checkNotOutside(group, "commit for it, or reset the group's offsets");
            RunningGroup live = live(group);
            if (live == null) {
                return work.get();
            }
            return live.dispatcher().supervise(supervision -> {
                Member owner = live.live().ownerOf(queue);
                if (owner != null) {
                    throw new IllegalStateException("Member " + owner.id() + " of group " + group + " owns "
                            + queue.name + ": commit through it, or reset the group's offsets");
                }
                T result = work.get();
                // A commit may have opened a resize's barrier for the queues that members do own.
                supervision.flush();
                return result;
            });
        });
    }

    /** Writes what a group's members have finished, so that its offsets are current, and describes them. */
    public GroupView view(Group group) {
        OutsideMembers outside = registry.outside().get(group.name);
        if (outside != null) {
            return outside.view();
        }
        RunningGroup live = registry.live(group);
        return live == null ? new GroupView(List.of(), Optional.empty()) : live.view();
    }

    /** Returns the RocketMQ clients that are members of a group. */
    public List<OutsideMembers.Client> clients(String group) {
        OutsideMembers outside = registry.outside().get(group);
        return outside == null ? List.of() : outside.clients();
    }

    /** Keeps a group for RocketMQ's clients, until it is released. */
    public void claim(String group, OutsideMembers members) {
        withoutOwnMembers(group, () -> {
            registry.checkNotOutside(group, "use the group through another endpoint");
            registry.outside().put(group, members);
        });
    }

    public void release(String group, OutsideMembers members) {
        registry.exclusively(() -> registry.outside().remove(group, members));
    }

    /** Does something for a RocketMQ client, while a group has no member of PocketMQ's own and none can join. */
    public void withoutOwnMembers(String group, Runnable work) {
        registry.exclusively(() -> {
            List<String> own = registry.holders(group).stream()
                    .map(holder -> holder.member().id())
                    .toList();
            if (!own.isEmpty()) {
                throw new NotPermittedException("Group " + group + " has the live PocketMQ members " + own
                        + ", and RocketMQ's clients cannot share a group with them. Close them, or use another group");
            }
            work.run();
            return true;
        });
    }

    /** Returns who hears of changes to topics, groups and settings, to be added to or removed from. */
    public FanOut stateWatchers() {
        return registry.stateWatchers();
    }

    /** Changes the concurrency of the push members that were started with a group's name. */
    public void setConcurrency(String group, int workers) {
        AbstractConsumerBuilder.checkConcurrency(workers);
        registry.checkNotOutside(group, "change their threads");
        List<Holder> pushed =
                registry.holders(group).stream().filter(Holder::isPush).toList();
        if (pushed.isEmpty()) {
            throw new IllegalStateException(
                    "Group " + group + " has no live push consumer, and concurrency is not stored");
        }
        pushed.forEach(holder -> holder.setConcurrency(workers));
    }

    /** Returns whether a live member was started with a group's name. Broadcast members are stored under others. */
    public boolean hasMembers(String group) {
        return !registry.holders(group).isEmpty();
    }

    /** Ends the call that has a message as a failed attempt, and returns false if there is none. */
    public boolean abandon(Group group, MessageQueue queue, long offset) {
        RunningGroup live = registry.live(group);
        if (live == null) {
            return false;
        }
        boolean found = live.dispatcher().supervise(supervision -> supervision.abandon(queue, offset));
        live.afterForeignLeases();
        return found;
    }

    /** Makes a dead letter of a message that holds a group up, and returns false if it is finished or dead. */
    public boolean deadLetter(Progress progress, long offset, String cause) {
        try {
            return registry.exclusively(() -> {
                registry.checkNotOutside(progress.group.name, "make a dead letter of one message");
                RunningGroup live = registry.open(progress.group);
                return live.dispatcher()
                        .supervise(supervision ->
                                supervision.deadLetter(live.live().ownerOf(progress.queue), progress, offset, cause));
            });
        } finally {
            Optional.ofNullable(registry.live(progress.group)).ifPresent(RunningGroup::afterForeignLeases);
        }
    }

    /** Returns the group whose handler the calling thread is running, if it is running one. */
    public Optional<String> groupOfCaller() {
        return registry.all().stream()
                .filter(group -> !group.dispatcher()
                        .leases((holder, thread) -> thread == Thread.currentThread())
                        .isEmpty())
                .map(group -> group.live().state().name)
                .findAny();
    }

    /** Returns whether the caller is inside a handler or a callback. Whoever closes the store then waits for no such handler. */
    public boolean excuseCaller() {
        boolean inside = false;
        for (RunningGroup group : registry.all()) {
            inside |= group.excuseCaller();
        }
        return inside;
    }

    public void close() {
        registry.close();
    }
}
