package io.pocketmq.internal.endpoint;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.Link;
import io.pocketmq.internal.remoting.MessageRecords;
import io.pocketmq.internal.remoting.PropertyText;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.remoting.RequestCode;
import io.pocketmq.internal.remoting.SendRequest;
import io.pocketmq.internal.store.Store;
import java.util.Collection;
import java.util.Map;

/** Passes a reply to the client that made the request. A reply is not stored. Thread-safe. */
final class Replies {
    static final String REPLY_TO = "REPLY_TO_CLIENT";

    private final Store store;
    private final Routes routes;
    private final Collection<ClientSession> sessions;

    Replies(Store store, Routes routes, Collection<ClientSession> sessions) {
        this.store = store;
        this.routes = routes;
        this.sessions = sessions;
    }

    /** The replier is answered once the asker has the reply. */
    void reply(Request request) {
        SendRequest send = new SendRequest(request.frame());
        Map<String, String> properties = PropertyText.parse(send.propertyText());
        String to = properties.get(REPLY_TO);
        if (to == null) {
            throw new IllegalArgumentException(
                    "The reply has no property " + REPLY_TO + ": make it with MessageUtil.createReplyMessage");
        }
        Checks.bytes(
                "body",
                request.frame().body().length,
                Math.min(store.limits().largestBody(), MessageRecords.MAX_BYTES / 2));
        ClientSession asker = sessions.stream()
                .filter(session -> session.replyId().equals(to))
                .findAny()
                .or(() -> sessions.stream()
                        .filter(session -> session.clientId().equals(to))
                        .findAny())
                .orElseThrow(() -> new Refusal(
                        AnswerCode.ERROR, "The client " + Checks.quote(to) + " that asked is not connected"));
        long now = store.runner().millis();
        properties.put("PUSH_REPLY_TIME", Long.toString(now));
        Link replier = request.session().link();
        Frame push = Frame.of(RequestCode.PUSH_REPLY, "producerGroup", send.producerGroup(), "topic", send.topic())
                .with("defaultTopic", "TBW102", "defaultTopicQueueNums", 1, "queueId", 0)
                .with("sysFlag", send.systemFlags(), "flag", send.flag(), "properties", PropertyText.format(properties))
                .with("bornTimestamp", send.bornMillis(), "bornHost", replier)
                .with("storeTimestamp", now, "storeHost", routes.address())
                .withBody(request.frame().body());
        asker.link()
                .relay(
                        push,
                        replier,
                        request.frame(),
                        given -> given.code() == AnswerCode.SUCCESS
                                ? Frame.success(
                                        "msgId",
                                        MessageRecords.offsetId(routes.port(), 0),
                                        "queueId",
                                        0,
                                        "queueOffset",
                                        0)
                                : Frame.of(AnswerCode.ERROR)
                                        .withRemark("The reply did not reach client " + to + ": " + given.remark()));
    }
}
