/**
 * The members that users see, and the threads on which users' code runs. Members get their messages from the group's
 * dispatcher: as leases, or by polling.
 */
@NullMarked
package io.pocketmq.internal.member;

import org.jspecify.annotations.NullMarked;
