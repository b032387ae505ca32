package io.pocketmq.internal.endpoint;

import io.pocketmq.internal.acl.Account;
import io.pocketmq.internal.acl.Right;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * Who has made a request. Each check throws a {@link Refusal} that names what is missing.
 *
 * @param account null if no account is needed
 */
record Caller(@Nullable Account account) {
    static final Caller ANYONE = new Caller(null);

    void checkSend(String topic) {
        // As in RocketMQ, every account may write traces.
        if (!topic.equals(Routes.TRACE_TOPIC)) {
            checkTopic(topic, Right.PUB);
        }
    }

    void checkRead(String topic) {
        checkTopic(topic, Right.SUB);
    }

    void checkSendOrRead(String topic) {
        checkTopic(topic, Right.PUB_SUB);
    }

    void checkConsume(String group, String topic) {
        checkGroup(group);
        checkRead(topic);
    }

    private void checkTopic(String topic, Right needed) {
        if (topic.startsWith(RetryTopics.RETRY)) {
            checkGroup(topic.substring(RetryTopics.RETRY.length()));
        } else if (account != null && !account.topicRight(topic).allows(needed)) {
            throw lacks(account, needed.text().replace("|", " or ") + " permission for topic " + Checks.quote(topic));
        }
    }

    void checkGroup(String group) {
        if (account != null && !account.groupRight(group).allows(Right.SUB)) {
            throw lacks(account, "SUB permission for group " + Checks.quote(group));
        }
    }

    void checkAdmin() {
        if (account != null && !account.admin()) {
            throw lacks(account, "admin permission");
        }
    }

    private static Refusal lacks(Account account, String permission) {
        return new Refusal(AnswerCode.NO_PERMISSION, "The account " + account.accessKey() + " has no " + permission);
    }
}
