package io.pocketmq.internal.endpoint;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.JsonObject;
import io.pocketmq.internal.remoting.Refusal;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Serves the requests by which clients join groups, leave them, and learn who else is there. Thread-safe. */
final class Heartbeats {
    private final ClientGroups groups;
    private final QueueLocks locks;
    private final GroupOffsets offsets;
    private final Pulls pulls;
    private final Refusals refusals;

    Heartbeats(ClientGroups groups, QueueLocks locks, GroupOffsets offsets, Pulls pulls, Refusals refusals) {
        this.groups = groups;
        this.locks = locks;
        this.offsets = offsets;
        this.pulls = pulls;
        this.refusals = refusals;
    }

    /** A heartbeat lists everything that its client has. A group that is refused does not keep it out of the others. */
    Frame heartbeat(Request request) {
        ClientSession session = request.session();
        JsonObject body = request.frame().json();
        session.introduce(body.text("clientID"), request.frame());
        body.objects("producerDataSet")
                .forEach(producer -> session.addProducer(producer.text("groupName"), request.frame()));
        List<JsonObject> consumers = body.objects("consumerDataSet");
        Checks.between("number of groups of a client", consumers.size(), 0, ClientSession.MAX_GROUPS);
        Set<String> joined = new HashSet<>();
        Map<String, Refusal> refused = new TreeMap<>();
        for (JsonObject consumer : consumers) {
            String name = consumer.text("groupName");
            try {
                join(request, name, ClientSubscription.parse(consumer));
                joined.add(name);
            } catch (RuntimeException e) {
                refused.put(name, refusals.of(request.frame(), e));
            }
        }
        session.setRefusedGroups(refused);
        groups.leave(session, name -> !joined.contains(name));
        locks.reconnected(session);
        return refused.values().stream().findFirst().map(Refusals::answer).orElseGet(Frame::success);
    }

    private void join(Request request, String name, ClientSubscription subscription) {
        request.caller().checkGroup(Checks.name("group", name));
        subscription.topics().keySet().forEach(request.caller()::checkRead);
        groups.join(request.session(), name, subscription);
    }

    Frame leave(Request request) {
        ClientSession session = request.session();
        session.removeProducer(request.frame().text("producerGroup", ""));
        String group = request.frame().text("consumerGroup", "");
        session.forgetRefusal(group);
        locks.releaseAll(session, group);
        offsets.forget(session, group::equals);
        pulls.cancel(session, group::equals);
        groups.leave(session, group::equals);
        return Frame.success();
    }

    /** Takes a client out of everything, when its connection has ended or its account no longer serves. */
    void expel(ClientSession session) {
        pulls.cancel(session, group -> true);
        offsets.disconnected(session);
        locks.disconnected(session);
        groups.leave(session, group -> true);
    }

    Frame members(Request request) {
        String name = request.frame().text("consumerGroup");
        request.caller().checkGroup(name);
        request.session().checkNotRefused(name);
        ClientGroup group = groups.find(name);
        if (group == null) {
            // With an empty list a client would drop its queues. After a restart it should keep them until its next
            // heartbeat.
            return Frame.of(AnswerCode.ERROR).withRemark("Group " + Checks.quote(name) + " has no members");
        }
        return Frame.json(Map.of(
                "consumerIdList",
                group.members().stream()
                        .map(member -> member.session().clientId())
                        .toList()));
    }

    /** A client asks this about a SQL filter as it starts, and a refusal makes its start fail. */
    Frame checkFilter(Request request) {
        JsonObject body = request.frame().json();
        JsonObject subscription = body.object("subscriptionData");
        request.caller().checkConsume(body.text("group"), subscription.text("topic"));
        ClientSubscription.filter(subscription);
        return Frame.success();
    }
}
