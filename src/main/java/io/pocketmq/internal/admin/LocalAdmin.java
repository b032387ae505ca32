package io.pocketmq.internal.admin;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.LagWatch;
import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.Permission;
import io.pocketmq.admin.RecoveryReport;
import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.admin.VerifyReport;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.internal.acl.AccessList;
import io.pocketmq.internal.acl.Account;
import io.pocketmq.internal.acl.StoredAccounts;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.check.Backup;
import io.pocketmq.internal.check.Verifier;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.member.OutsideMembers;
import io.pocketmq.internal.produce.SendWatch;
import io.pocketmq.internal.produce.TimerKey;
import io.pocketmq.internal.produce.Timers;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.produce.TransactionManager;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Maintenance;
import io.pocketmq.internal.store.Settings;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.store.Retention;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The operator's calls on an embedded store. It only hands each to the part that does the work. */
public final class LocalAdmin implements Operator {
    private final Store store;
    private final Topics topics;
    private final Consumers consumers;
    private final Timers timers;
    private final TransactionManager transactions;
    private final TopicAdmin topicAdmin;
    private final GroupAdmin groups;
    private final GroupMoves moves;
    private final GroupReports reports;
    private final HandlerSends handlerSends;
    private final CatchUp catchUp;
    private final DeadLetters deadLetters;
    private final Lookups lookups;
    private final StoreAdmin storeAdmin;

    public LocalAdmin(
            Store store,
            Topics topics,
            Consumers consumers,
            Timers timers,
            TransactionManager transactions,
            SendWatch sends) {
        this.store = store;
        this.topics = topics;
        this.consumers = consumers;
        this.timers = timers;
        this.transactions = transactions;
        this.topicAdmin = new TopicAdmin(store, topics);
        this.groups = new GroupAdmin(store, topics, consumers);
        this.moves = new GroupMoves(store, topics, groups);
        this.handlerSends = new HandlerSends(sends, consumers);
        this.reports = new GroupReports(store, consumers);
        this.catchUp = new CatchUp(store, groups);
        this.deadLetters = new DeadLetters(store);
        this.lookups = new Lookups(store, topics, consumers);
        this.storeAdmin = new StoreAdmin(store);
    }

    @Override
    public void createTopic(String topic, int queues) {
        topicAdmin.create(topic, queues);
    }

    @Override
    public void putTopic(String topic, int readQueues, int writeQueues, Permission permission) {
        topicAdmin.put(topic, readQueues, writeQueues, permission);
    }

    @Override
    public int queueCount(String topic) {
        return topicAdmin.queueCount(topic);
    }

    @Override
    public void resizeTopic(String topic, int queues) {
        topicAdmin.resize(topic, queues);
    }

    @Override
    public void deleteTopic(String topic) {
        topicAdmin.delete(topic);
        moves.forgetDeleted();
    }

    @Override
    public void setPermission(String topic, Permission permission) {
        topicAdmin.setPermission(topic, permission);
    }

    @Override
    public List<TopicInfo> topics() {
        return topicAdmin.list();
    }

    @Override
    public List<GroupInfo> groups() {
        return reports.visible().stream().map(reports::describe).toList();
    }

    @Override
    public GroupInfo group(String group) {
        return reports.describe(groups.require(group));
    }

    @Override
    public List<String> groupsOf(String topic) {
        Topic found = topics.require(topic);
        return reports.visible().stream()
                .filter(group -> GroupReports.consumes(group, found))
                .map(group -> group.name)
                .toList();
    }

    @Override
    public void cloneGroup(String source, String target) {
        moves.copy(source, target, null);
    }

    @Override
    public List<Move> cloneOffsets(String source, String target, String topic) {
        return moves.copy(source, target, topics.require(topic).name);
    }

    @Override
    public void deleteGroup(String group) {
        groups.delete(group);
        moves.forgetDeleted();
    }

    @Override
    public void setRetriesEnabled(String group, boolean enabled) {
        groups.configure(group, false, config -> config.withRetriesEnabled(enabled));
    }

    @Override
    public void setConcurrency(String group, int workers) {
        groups.setConcurrency(group, workers);
    }

    @Override
    public boolean abandon(String group, MessageQueue queue, long offset) {
        return groups.abandon(group, queue, offset);
    }

    @Override
    public boolean deadLetter(String group, MessageQueue queue, long offset, String cause) {
        return groups.deadLetter(group, queue, offset, cause);
    }

    @Override
    public GroupSettings groupSettings(String name) {
        GroupConfig config =
                store.readDurably(() -> Optional.ofNullable(store.state().group(name))
                        .map(Group::config)
                        .orElse(GroupConfig.DEFAULTS));
        return new GroupSettings(config.consumeEnabled(), config.broadcastAllowed(), config.retry());
    }

    @Override
    public void putGroup(String group, GroupSettings settings) {
        groups.configure(
                group,
                true,
                config ->
                        config.withSettings(settings.consumeEnabled(), settings.broadcastAllowed(), settings.retry()));
    }

    @Override
    public GroupLag lag(String group) {
        return reports.lag(groups.require(group));
    }

    @Override
    public boolean awaitCaughtUp(String group, Duration timeout) {
        return catchUp.await(group, timeout);
    }

    @Override
    public LagWatch watchLag(Duration period, Consumer<GroupLag> listener) {
        return reports.watch(period, listener);
    }

    @Override
    public Map<MessageQueue, Long> resetOffsets(String group, String topic, StartPosition position) {
        return GroupMoves.offsets(move(group, topic, position, false));
    }

    @Override
    public Map<MessageQueue, Long> rewindOffsets(String group, String topic, StartPosition position) {
        return GroupMoves.offsets(move(group, topic, position, true));
    }

    @Override
    public void resetOffset(String group, MessageQueue queue, long offset) {
        move(group, queue, offset);
    }

    @Override
    public List<Move> move(String group, String topic, StartPosition position, boolean rewindOnly) {
        return moves.reset(group, topic, position, rewindOnly);
    }

    @Override
    public Move move(String group, MessageQueue queue, long offset) {
        return moves.reset(group, queue, offset);
    }

    @Override
    public Left leftBehind(String group) {
        return groups.left(group);
    }

    @Override
    public Unqueued unqueued(String topic) {
        return topicAdmin.unqueued(topic);
    }

    @Override
    public void detach(String group, String topic) {
        groups.detach(group, topic);
    }

    @Override
    public DeadLetterPage deadLettersAfter(String group, long place) {
        return deadLetters.page(groups.require(group), place);
    }

    @Override
    public Profile sampleBacklog(String group, String topic) {
        return Sampler.ofBacklog(store, groups.current(group), topics.require(topic));
    }

    @Override
    public Profile sampleNewest(String group, String topic) {
        return Sampler.ofNewest(store, groups.require(group), topics.require(topic));
    }

    @Override
    public void watchHandlerSends() {
        handlerSends.start();
    }

    @Override
    public List<HandlerSend> handlerSends() {
        return handlerSends.stop();
    }

    @Override
    public void addToHistory(String user, String command, String dropped) {
        new History(store).add(user, command, dropped);
    }

    @Override
    public List<Change> history() {
        return new History(store).list();
    }

    @Override
    public long relay(String group, String fromTopic, String toTopic) {
        return new Relay(store, consumers, groups.require(group), topics.require(fromTopic), topics.require(toTopic))
                .run();
    }

    @Override
    public List<DeadLetter> deadLetters(String group, int max) {
        return deadLetters.list(groups.require(group), max);
    }

    @Override
    public List<Failing> failing(String group, int max) {
        return deadLetters.failing(groups.require(group), max);
    }

    @Override
    public boolean redrive(String group, MessageId id) {
        return deadLetters.release(groups.require(group), id, true);
    }

    @Override
    public long redriveAll(String group) {
        return deadLetters.releaseAll(groups.require(group), true);
    }

    @Override
    public boolean discard(String group, MessageId id) {
        return deadLetters.release(groups.require(group), id, false);
    }

    @Override
    public long discardAll(String group) {
        return deadLetters.releaseAll(groups.require(group), false);
    }

    @Override
    public List<ScheduledMessage> scheduled(int max) {
        return timers.scheduled((int) Checks.between("number of messages to list", max, 0, Integer.MAX_VALUE));
    }

    @Override
    public List<ScheduledMessage> scheduled(String topic, String key, int max) {
        TimerKey wanted = TimerKey.of(topics.require(topic).name, key);
        return timers.scheduled(wanted, (int) Checks.between("number of messages to list", max, 0, Integer.MAX_VALUE));
    }

    @Override
    public List<PendingTransaction> transactions() {
        return transactions.pending();
    }

    @Override
    public void resolveTransaction(String group, String transactionId, TransactionState decision) {
        transactions.resolve(group, transactionId, decision);
    }

    @Override
    public Optional<StoredMessage> findById(MessageId id) {
        return lookups.byId(id);
    }

    @Override
    public List<StoredMessage> findByKey(String topic, String key, Instant from, Instant to, int max) {
        return lookups.byKey(topic, key, from, to, max);
    }

    @Override
    public Optional<StoredMessage> findByOffset(MessageQueue queue, long offset) {
        return lookups.byOffset(queue, offset);
    }

    @Override
    public Map<String, MessageState> states(StoredMessage message) {
        return lookups.states(message, reports.visible());
    }

    @Override
    public StoreStatus status() {
        return storeAdmin.status();
    }

    @Override
    public Retention retention() {
        return store.readDurably(() -> store.config().retention());
    }

    @Override
    public void setRetention(Retention retention) {
        storeAdmin.setRetention(Checks.present("retention", retention));
    }

    @Override
    public void clearRetention() {
        storeAdmin.setRetention(null);
    }

    @Override
    public void setRetention(String topic, Retention retention) {
        topicAdmin.setRetention(topic, Checks.present("retention", retention));
    }

    @Override
    public TopicInfo declareTopic(String topic, int queues, @Nullable Retention retention) {
        return topicAdmin.declare(topic, queues, retention);
    }

    @Override
    public Map<String, String> overrides() {
        return storeAdmin.overrides();
    }

    @Override
    public void clearRetention(String topic) {
        topicAdmin.setRetention(topic, null);
    }

    @Override
    public long topicBytes(String topic) {
        return topicAdmin.bytes(topic);
    }

    @Override
    public Maintenance.Packing packing() {
        return store.maintenance().packing();
    }

    @Override
    public List<ClockStep> clockSteps() {
        return storeAdmin.clockSteps();
    }

    @Override
    public RecoveryReport recovery() {
        return store.recovery();
    }

    @Override
    public VerifyReport verify() {
        return Verifier.verify(store);
    }

    @Override
    public void backup(Path directory) {
        Backup.copy(store, Checks.present("directory", directory));
    }

    @Override
    public String storeId() {
        return HexFormat.of().withUpperCase().toHexDigits(store.id());
    }

    @Override
    public SortedMap<String, String> settings() {
        return store.readDurably(() -> Settings.inForce(store.config()));
    }

    @Override
    public void putSetting(String name, String value) {
        storeAdmin.putSetting(name, value);
    }

    @Override
    public SortedMap<String, String> values(String namespace) {
        return storeAdmin.values(namespace);
    }

    @Override
    public void putValue(String namespace, String key, @Nullable String value) {
        storeAdmin.putValue(namespace, key, value);
    }

    @Override
    public List<IndexEntry> indexEntries(MessageQueue queue, long offset, int max) {
        return storeAdmin.indexEntries(topics.require(queue), offset, max);
    }

    @Override
    public long cleanUp() {
        consumers.expireHeld();
        return store.maintenance().cleanUp();
    }

    @Override
    public void makeRoomToSend() {
        storeAdmin.makeRoomToSend();
    }

    @Override
    public boolean hasFinishedMessages(String topic) {
        return store.maintenance().hasFinishedMessages(topics.require(topic));
    }

    @Override
    public String pinnedBy() {
        return store.maintenance().pinnedBy();
    }

    @Override
    public Optional<StoredMessage> findByPosition(long position) {
        return lookups.byPosition(position);
    }

    @Override
    public List<OutsideMembers.Client> clients(String group) {
        return consumers.clients(group);
    }

    @Override
    public AccessList accessList() {
        return new StoredAccounts(store).read().list();
    }

    @Override
    public void putAccount(Account account, @Nullable String secretKey) {
        new StoredAccounts(store).put(account, secretKey);
    }

    @Override
    public void deleteAccount(String accessKey) {
        new StoredAccounts(store).delete(accessKey);
    }

    @Override
    public void setOpenAddresses(String patterns) {
        new StoredAccounts(store).setAddresses(patterns);
    }
}
