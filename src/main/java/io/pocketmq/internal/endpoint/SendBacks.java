package io.pocketmq.internal.endpoint;

import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.produce.Sender;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.ClientMessage;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.MessageRecords;
import io.pocketmq.internal.remoting.PropertyText;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.remoting.SendRequest;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.TimeToLive;
import io.pocketmq.message.Message;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.Objects;

/** Makes the retries and the dead letters of clients' groups, as {@link RetryTopics} describes them. Thread-safe. */
final class SendBacks {
    private static final int USUAL_RETRIES = 16;

    /** The delay level of the first retry. Each later one takes the next. */
    private static final int FIRST_LEVEL = 3;

    private final Store store;
    private final Sender sender;
    private final Operator admin;
    private final EndpointSettings settings;
    private final Routes routes;
    private final ClientGroups groups;
    private final QueueLocks locks;

    SendBacks(EngineParts engine, EndpointSettings settings, Routes routes, ClientGroups groups, QueueLocks locks) {
        this.store = engine.store();
        this.sender = engine.sender();
        this.admin = engine.admin();
        this.settings = settings;
        this.routes = routes;
        this.groups = groups;
        this.locks = locks;
    }

    /** Serves a consumer that names a message which its listener has failed. */
    Frame sendBack(Request request) {
        Frame frame = request.frame();
        String group = frame.text("group");
        request.caller().checkGroup(group);
        groups.checkMayConsume(request.session(), group);
        StoredMessage failed = admin.findByPosition(frame.number("offset"))
                .orElseThrow(() -> new Refusal(AnswerCode.NOT_FOUND, "The message to retry is no longer in the store"));
        request.caller().checkRead(failed.topic());
        ClientMessage message = ClientMessage.of(failed, failed.id(), ApiAccess.storedAtMillis(failed));
        if (!failed.topic().equals(RetryTopics.RETRY + group)) {
            message.properties().put(PropertyText.FIRST_TOPIC, failed.topic());
        }
        message.properties()
                .putIfAbsent("ORIGIN_MESSAGE_ID", MessageRecords.offsetId(routes.port(), ApiAccess.position(failed)));
        int retries = Math.max(0, message.envelope().retries());
        ClientMessage copy = message.withRetries(retries + 1);
        int level = frame.integer("delayLevel", 0);
        if (level < 0 || retries >= maxRetries(group, frame.integer("maxReconsumeTimes", USUAL_RETRIES))) {
            bury(group, copy);
            return Frame.success();
        }
        Duration delay = delay(group, retries + 1, settings.delayOf(level > 0 ? level : FIRST_LEVEL + (long) retries));
        Message.Builder retry = copy.toBuilder(RetryTopics.RETRY + group).delay(delay);
        long deadline = TimeToLive.deadline(store.state().timeline(), routes.require(failed.topic()), failed);
        if (deadline != TimeToLive.NEVER) {
            long left = deadline - store.runner().millis() - delay.toMillis();
            if (left <= 0) {
                return Frame.success();
            }
            retry.timeToLive(Duration.ofMillis(Math.min(left, Checks.DELAY_MILLIS)));
        }
        retry(retry.build());
        return Frame.success();
    }

    /**
     * Serves a consumer that sends a failed message whole. An orderly one does that when it gives up, and any other when naming the
     * message has not worked.
     *
     * @param asSent the retry, with the delay that the client has asked for
     */
    SendResult resend(String group, ClientMessage message, SendRequest send, Message asSent) {
        if (locks.hasAny(group) || send.retries() > maxRetries(group, send.maxRetries(USUAL_RETRIES))) {
            return bury(group, message);
        }
        Duration asked = asSent.delay();
        return retry(
                asked == null
                        ? asSent
                        : asSent.toBuilder()
                                .delay(delay(group, Math.max(1, send.retries()), asked))
                                .build());
    }

    private GroupConfig config(String name) {
        Group group = store.state().group(name);
        return group == null ? GroupConfig.DEFAULTS : group.config();
    }

    /** An operator's settings override the client's, as they do for PocketMQ's own consumers. */
    private int maxRetries(String group, int clients) {
        GroupConfig config = config(group);
        RetryPolicy policy = config.retry();
        if (!config.retriesEnabled()) {
            return 0;
        }
        return policy != null ? policy.maxRetries() : clients;
    }

    private Duration delay(String group, int attempt, Duration clients) {
        RetryPolicy policy = config(group).retry();
        return policy != null ? policy.delayAfter(attempt) : Objects.requireNonNullElse(settings.retryDelay(), clients);
    }

    private SendResult retry(Message copy) {
        routes.createIfAllowed(copy.topic());
        return sender.setAside(copy);
    }

    private SendResult bury(String name, ClientMessage message) {
        QueueState letters = routes.ensure(RetryTopics.DEAD + name).queue(0);
        store.update(WriteKind.FINISH, batch -> {
            Group group = store.state().group(name);
            Progress progress = group == null ? null : group.progress(letters);
            if (!letters.topic.isDeleted() && (progress == null || !progress.isFollowing())) {
                Records.commit(
                        batch, store.state(), name, letters, progress == null ? letters.end() : progress.committed());
            }
        });
        return sender.setAside(message.toBuilder(letters.topic.name).build());
    }
}
