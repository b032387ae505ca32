package io.pocketmq.internal.spec;

import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.run.ContextLoader;
import java.time.Duration;
import java.util.Collections;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Collects and checks a member's settings, for a broker to start it from. */
public abstract class AbstractConsumerBuilder implements ConsumerBuilder {
    private final String group;
    private final SortedMap<String, MessageFilter> topics = new TreeMap<>();
    private Ordering ordering = Ordering.QUEUE;
    private int concurrency = 4;
    private StartPosition startFrom = StartPosition.earliest();
    private @Nullable RetryPolicy retry;
    private @Nullable String name;
    private @Nullable AllocationStrategy allocation;
    private @Nullable AssignmentListener onAssignment;
    private @Nullable Consumer<DeadLetter> onDeadLetter;
    private @Nullable Executor executor;
    private int maxHops = 64;
    private boolean broadcast;
    private boolean continueAfterDeadLetter;
    private int prefetchMessages = 1024;
    private long prefetchBytes = 16 << 20;
    private boolean prefetchIsDefault = true;
    private long timeoutNanos;
    private long spinNanos = 20_000;
    private long stuckNanos = TimeUnit.MINUTES.toNanos(1);

    protected AbstractConsumerBuilder(String group) {
        this.group = Checks.name("group", group);
    }

    public static int checkConcurrency(int workers) {
        return (int) Checks.between("concurrency", workers, 1, 65_536);
    }

    /** Returns the settings as they are now. */
    protected final MemberSpec spec() {
        if (topics.isEmpty()) {
            throw new IllegalStateException("The consumer of group " + group + " has no topic: call subscribe first");
        }
        return new MemberSpec(
                group,
                name,
                Collections.unmodifiableSortedMap(new TreeMap<>(topics)),
                ordering,
                broadcast,
                concurrency,
                startFrom,
                retry,
                allocation,
                onAssignment,
                onDeadLetter,
                continueAfterDeadLetter,
                prefetchMessages,
                prefetchBytes,
                prefetchIsDefault,
                executor,
                spinNanos,
                stuckNanos,
                timeoutNanos,
                maxHops,
                ContextLoader.ofCaller());
    }

    @Override
    public ConsumerBuilder subscribe(String topic) {
        return subscribe(topic, TagFilter.all());
    }

    @Override
    public ConsumerBuilder subscribe(String topic, MessageFilter filter) {
        MessageFilter earlier = topics.putIfAbsent(Checks.name("topic", topic), Checks.present("filter", filter));
        if (earlier != null && !earlier.equals(filter)) {
            throw new IllegalArgumentException("Topic " + topic + " is already subscribed with the filter " + earlier
                    + ", so it cannot also have " + filter);
        }
        return this;
    }

    @Override
    public ConsumerBuilder ordering(Ordering ordering) {
        this.ordering = Checks.present("ordering", ordering);
        return this;
    }

    @Override
    public ConsumerBuilder concurrency(int workers) {
        this.concurrency = checkConcurrency(workers);
        return this;
    }

    @Override
    public ConsumerBuilder startFrom(StartPosition position) {
        this.startFrom = Checks.present("start position", position);
        return this;
    }

    @Override
    public ConsumerBuilder retry(RetryPolicy policy) {
        this.retry = Checks.present("retry policy", policy);
        return this;
    }

    @Override
    public ConsumerBuilder name(String memberName) {
        this.name = Checks.name("member", memberName);
        return this;
    }

    @Override
    public ConsumerBuilder allocation(AllocationStrategy strategy) {
        this.allocation = Checks.present("allocation strategy", strategy);
        return this;
    }

    @Override
    public ConsumerBuilder onAssignment(AssignmentListener listener) {
        this.onAssignment = Checks.present("listener", listener);
        return this;
    }

    @Override
    public ConsumerBuilder onDeadLetter(Consumer<DeadLetter> callback) {
        this.onDeadLetter = Checks.present("callback", callback);
        return this;
    }

    @Override
    public ConsumerBuilder executor(Executor executor) {
        this.executor = Checks.present("executor", executor);
        return this;
    }

    @Override
    public ConsumerBuilder maxHops(int hops) {
        this.maxHops = (int) Checks.between("hop limit", hops, 1, 65_535);
        return this;
    }

    @Override
    public ConsumerBuilder broadcast() {
        broadcast = true;
        return this;
    }

    @Override
    public ConsumerBuilder continueAfterDeadLetter() {
        continueAfterDeadLetter = true;
        return this;
    }

    @Override
    public ConsumerBuilder prefetch(int maxMessages, long maxBytes) {
        Checks.between("prefetch in messages", maxMessages, 1, Integer.MAX_VALUE);
        prefetchBytes = Checks.between("prefetch in bytes", maxBytes, 1, Long.MAX_VALUE);
        prefetchMessages = maxMessages;
        prefetchIsDefault = false;
        return this;
    }

    @Override
    public ConsumerBuilder spin(Duration duration) {
        spinNanos = Checks.timeoutNanos("spin time", duration);
        return this;
    }

    @Override
    public ConsumerBuilder stuckAfter(Duration duration) {
        stuckNanos = Checks.timeoutNanos("time until a handler is stuck", duration);
        return this;
    }

    @Override
    public ConsumerBuilder timeout(Duration limit) {
        timeoutNanos = Checks.positiveNanos("timeout", limit);
        return this;
    }
}
