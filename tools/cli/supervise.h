/* Running a program as a child that signals reach as if it had taken this process's place. */
#pragma once

/* Returns the child's wait status. `argv` is the end of this process's own arguments. */
int supervise(char **argv);

/* The exit status to return for a wait status. Does not return if the child ended by a signal. */
int end_like(int status);
