package io.pocketmq.internal.endpoint;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.member.OutsideMembers;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.Link;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.remoting.RequestCode;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What a connection's client has said about itself. Thread-safe. */
final class ClientSession {
    /** Bounds what one client can make the endpoint remember. */
    static final int MAX_GROUPS = 4096;

    private static final int MAX_ID_LENGTH = 512;

    /** RocketMQ numbers its releases in steps of two, with ten to a minor version and ten of those to a major one. */
    private static final int VERSION_4_0_0 = 213;

    private final Link link;
    private final Set<String> producerGroups = ConcurrentHashMap.newKeySet();
    private final Map<String, Refusal> refusedGroups = new ConcurrentHashMap<>();
    private final Set<String> toRebalance = ConcurrentHashMap.newKeySet();

    private volatile String clientId = "";
    private volatile String replyId = "";
    private volatile String language = "OTHER";
    private volatile int version;
    private volatile boolean consumer;

    /** A recent request as a producer. Its signature shows which transactions the client may be asked about. */
    private volatile @Nullable Frame credentials;

    ClientSession(Link link) {
        this.link = link;
    }

    Link link() {
        return link;
    }

    static String checkId(String id) {
        Checks.between("length of the client id", id.length(), 1, MAX_ID_LENGTH);
        if (id.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException("The client id " + Checks.quote(id) + " contains a control character");
        }
        return id;
    }

    void introduce(String id, Frame heartbeat) {
        clientId = checkId(id);
        language = heartbeat.language();
        version = heartbeat.version();
    }

    /** Returns the client's id, which is empty before its first heartbeat. */
    String clientId() {
        return clientId;
    }

    /** Notes the id that the client wants replies sent to. It may ask before its first heartbeat. */
    void expectReplies(String id) {
        replyId = id;
    }

    String replyId() {
        return replyId;
    }

    void markConsumer() {
        consumer = true;
    }

    /** Returns whether the client has ever pulled. */
    boolean isConsumer() {
        return consumer;
    }

    void addProducer(String group, Frame request) {
        credentials = request;
        if (producerGroups.size() < MAX_GROUPS) {
            producerGroups.add(Checks.name("producer group", group));
        }
    }

    void removeProducer(String group) {
        producerGroups.remove(group);
    }

    boolean isProducerOf(String group) {
        return producerGroups.contains(group);
    }

    @Nullable
    Frame credentials() {
        return credentials;
    }

    /** Notes why the client's last heartbeat did not make it a member of some groups. */
    void setRefusedGroups(Map<String, Refusal> refusals) {
        refusedGroups.putAll(refusals);
        refusedGroups.keySet().retainAll(refusals.keySet());
    }

    void forgetRefusal(String group) {
        refusedGroups.remove(group);
    }

    void checkNotRefused(String group) {
        Refusal refusal = refusedGroups.get(group);
        if (refusal != null) {
            throw refusal;
        }
    }

    /** Has the client share out a group's queues again. Notices that it has not been sent yet are merged. */
    void rebalance(String group) {
        if (toRebalance.add(group)) {
            link.post(() -> {
                toRebalance.remove(group);
                link.tell(Frame.of(RequestCode.MEMBERS_CHANGED, "consumerGroup", group));
            });
        }
    }

    /** Describes the connection to RocketMQ's admin tools. */
    Map<String, Object> connection() {
        return Map.of("clientId", clientId, "clientAddr", link.toString(), "language", language, "version", version);
    }

    OutsideMembers.Client describe(ClientSubscription subscription) {
        int release = (version - VERSION_4_0_0) / 2;
        String name = version < VERSION_4_0_0
                ? "unknown"
                : (4 + release / 100) + "." + release / 10 % 10 + "." + release % 10;
        return new OutsideMembers.Client(
                clientId, link.toString(), language, name, subscription.push(), subscription.broadcast());
    }
}
