"""The command `fuzz`: lanes that explore in processes of their own, and the job that proves what they see."""
