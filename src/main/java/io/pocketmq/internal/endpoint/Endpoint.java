package io.pocketmq.internal.endpoint;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.Link;
import io.pocketmq.internal.remoting.LoopbackServer;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.remoting.RequestCode;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.store.Store;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** One running endpoint: its parts, and which of them serves each request. Thread-safe. */
public final class Endpoint implements AutoCloseable {
    private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Engine engine;
    private final EngineParts parts;
    private final LoopbackServer server;
    private final Set<ClientSession> sessions = ConcurrentHashMap.newKeySet();
    private final Refusals refusals = new Refusals();
    private final Gatekeeper gatekeeper;
    private final Routes routes;
    private final GroupOffsets offsets;
    private final QueueLocks locks;
    private final Pulls pulls;
    private final Heartbeats heartbeats;
    private final HalfMessages halves;
    private final SendBacks sendBacks;
    private final Sends sends;
    private final Replies replies;
    private final Searches searches;
    private final TopicRequests topicRequests;
    private final GroupRequests groupRequests;
    private final Runnable stateChanged;

    private Endpoint(Engine engine, EndpointSettings settings, LoopbackServer server) {
        this.engine = engine;
        this.parts = engine.parts();
        this.server = server;
        Store store = parts.store();
        this.gatekeeper = new Gatekeeper(store, settings);
        this.routes = new Routes(store, settings.strict(), server.port());
        this.offsets = new GroupOffsets(parts, routes, server.alarms());
        ClientGroups groups = new ClientGroups(parts, routes, offsets, settings.strict());
        this.locks = new QueueLocks(store, routes, groups, server.alarms());
        this.pulls = new Pulls(store, routes, groups, offsets, locks, gatekeeper, refusals, server.alarms());
        this.heartbeats = new Heartbeats(groups, locks, offsets, pulls, refusals);
        this.halves = new HalfMessages(parts, settings, gatekeeper, sessions, server);
        this.sendBacks = new SendBacks(parts, settings, routes, groups, locks);
        this.sends = new Sends(parts, settings, routes, sendBacks, halves);
        this.replies = new Replies(store, routes, sessions);
        this.searches = new Searches(parts, routes);
        this.topicRequests = new TopicRequests(parts, routes, searches, pulls);
        this.groupRequests = new GroupRequests(parts, routes, groups, searches, sessions);
        this.stateChanged = pulls::wakeAll;
    }

    public static Endpoint start(Engine engine, EndpointSettings settings) {
        Store store = engine.parts().store();
        store.checkOpen();
        if (store.runner().isVirtual()) {
            throw new IllegalArgumentException(
                    "RocketMQ's clients run in real time, so a TestMQ cannot serve them: use PocketMQ.inMemory()");
        }
        LoopbackServer server;
        try {
            server = new LoopbackServer(
                    settings.port(), store.runner(), settings.stallTime().toNanos());
        } catch (IOException e) {
            throw new PocketMQException(
                    "The RocketMQ endpoint cannot listen on " + LoopbackServer.HOST + ":" + settings.port() + ": "
                            + e.getMessage(),
                    e);
        }
        AutoCloseable unfinished = server;
        try {
            Endpoint endpoint = new Endpoint(engine, settings, server);
            unfinished = endpoint;
            endpoint.open();
            unfinished = null;
            return endpoint;
        } finally {
            CloseHelper.quietClose(unfinished);
        }
    }

    private void open() {
        engine.dependents().add(this);
        parts.consumers().stateWatchers().add(stateChanged);
        halves.adoptStored();
        server.start(this::connected);
    }

    public int port() {
        return server.port();
    }

    public String address() {
        return routes.address();
    }

    private Link.Service connected(Link link) {
        ClientSession session = new ClientSession(link);
        sessions.add(session);
        return new Link.Service() {
            @Override
            public void serve(Frame request) {
                Frame answer;
                try {
                    answer = answer(request, session);
                } catch (RuntimeException e) {
                    answer = Refusals.answer(refusals.of(request, e));
                }
                if (answer != null) {
                    link.answer(request, answer);
                }
            }

            @Override
            public void closed() {
                sessions.remove(session);
                heartbeats.expel(session);
            }
        };
    }

    /** Returns null if the answer comes later. */
    private @Nullable Frame answer(Frame frame, ClientSession session) {
        if (frame.code() == RequestCode.ROUTE) {
            // As on a real name server, this needs no account. A client without one is then told so when it sends, and
            // not that it has no route.
            return routes.route(frame);
        }
        Request request = new Request(frame, session, identify(frame, session));
        return switch (frame.code()) {
            case RequestCode.SEND, RequestCode.SEND_WITH_LONG_NAMES, RequestCode.SEND_BATCH -> sends.send(request);
            case RequestCode.RECALL -> sends.recall(request);
            case RequestCode.END_TRANSACTION -> halves.end(request);
            case RequestCode.REPLY, RequestCode.REPLY_WITH_LONG_NAMES -> later(() -> replies.reply(request));

            case RequestCode.HEARTBEAT -> heartbeats.heartbeat(request);
            case RequestCode.LEAVE -> heartbeats.leave(request);
            case RequestCode.MEMBERS -> heartbeats.members(request);
            case RequestCode.CHECK_FILTER -> heartbeats.checkFilter(request);
            case RequestCode.LOCK -> locks.lock(request);
            case RequestCode.UNLOCK -> locks.unlock(request);
            case RequestCode.PULL, RequestCode.LITE_PULL -> pulls.pull(request);
            case RequestCode.READ_OFFSET -> offsets.read(request);
            case RequestCode.STORE_OFFSET -> offsets.store(request);
            case RequestCode.SEND_BACK -> sendBacks.sendBack(request);

            case RequestCode.MIN_OFFSET -> searches.minOffset(request);
            case RequestCode.MAX_OFFSET -> searches.maxOffset(request);
            case RequestCode.OFFSET_AT_TIME -> searches.offsetAtTime(request);
            case RequestCode.EARLIEST_TIME -> searches.earliestTime(request);
            case RequestCode.FIND_BY_POSITION -> searches.byPosition(request);
            case RequestCode.FIND_BY_KEY -> searches.byKey(request);

            case RequestCode.CLUSTER -> routes.cluster();
            case RequestCode.BROKER_STATUS -> topicRequests.brokerStatus();
            case RequestCode.PUT_TOPIC -> topicRequests.put(request);
            case RequestCode.DELETE_TOPIC, RequestCode.DELETE_ROUTE -> topicRequests.delete(request);
            case RequestCode.DELETE_VALUE -> topicRequests.deleteOrderEntry(request);
            case RequestCode.TOPIC_NAMES, RequestCode.TOPIC_NAMES_OF_CLUSTER -> topicRequests.names();
            case RequestCode.TOPIC_SETTINGS -> topicRequests.settings(request);
            case RequestCode.ALL_TOPIC_SETTINGS -> topicRequests.allSettings();
            case RequestCode.TOPIC_OFFSETS -> topicRequests.offsets(request);
            case RequestCode.GROUPS_OF_TOPIC -> topicRequests.groups(request);

            case RequestCode.PUT_GROUP -> groupRequests.put(request);
            case RequestCode.DELETE_GROUP -> groupRequests.delete(request);
            case RequestCode.GROUP_SETTINGS -> groupRequests.settings(request);
            case RequestCode.ALL_GROUP_SETTINGS -> groupRequests.allSettings();
            case RequestCode.GROUP_OFFSETS -> groupRequests.offsets(request);
            case RequestCode.RESET_OFFSETS -> groupRequests.reset(request);
            case RequestCode.CONSUMER_CONNECTIONS -> groupRequests.consumers(request);
            case RequestCode.PRODUCER_CONNECTIONS -> groupRequests.producers(request);
            case RequestCode.CONSUMER_STATUS -> later(() -> groupRequests.consumerStatus(request));
            case RequestCode.CONSUME_DIRECTLY -> later(() -> groupRequests.consumeDirectly(request));
            default ->
                throw new Refusal(
                        AnswerCode.UNSUPPORTED,
                        "PocketMQ's RocketMQ endpoint does not support request code " + frame.code()
                                + ". It has no POP consumers, static topics, users of RocketMQ 5, or settings of a broker");
        };
    }

    private Caller identify(Frame frame, ClientSession session) {
        try {
            return gatekeeper.identify(frame, session.link());
        } catch (Refusal e) {
            // A client that joined before the accounts changed must not keep its share of the queues.
            if (!session.clientId().isEmpty()) {
                heartbeats.expel(session);
            }
            throw e;
        }
    }

    private static @Nullable Frame later(Runnable relay) {
        relay.run();
        return null;
    }

    /** A client may wait 30 seconds for a pull whose connection has closed, but tries again soon after a refusal. So pulls are refused first. */
    @Override
    public void close() {
        pulls.stop();
        Runner runner = parts.store().runner();
        long end = runner.nanos() + LINGER_NANOS;
        while (runner.nanos() < end
                && sessions.stream().anyMatch(ClientSession::isConsumer)
                && !Thread.currentThread().isInterrupted()) {
            runner.park(end - runner.nanos());
        }
        server.close();
        parts.consumers().stateWatchers().remove(stateChanged);
        engine.dependents().remove(this);
    }
}
